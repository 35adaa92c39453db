#pragma once

#include "snugfit/class_report.h"
#include "snugfit/data_files.h"
#include "snugfit/dataset.h"
#include "snugfit/error.h"
#include "snugfit/model.h"
#include "snugfit/operators.h"
#include "snugfit/session.h"
#include "snugfit/trace.h"
#include "snugfit/trainer.h"
