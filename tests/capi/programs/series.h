/* The loss series that onert's own tests expect: zero weights, SGD at 0.01 and squared error. */

#ifndef SERIES_H
#define SERIES_H

#include <stdint.h>

typedef struct {
  const char* model;
  uint32_t batch;
  int32_t trainable_ops;
  int steps; /* in an epoch */
  int epochs;
  const float* inputs[2];
  const float* expected;
  float losses[5]; /* each epoch's mean */
} Series;

static const float kTolerance = 0.001F;

static const float kX[] = {1, 3, 2, 1};
static const float kY[] = {2, 1, 5, 5, 2, 1, 5, 5, 2, 1, 5, 5, 2, 1, 5, 6};
static const float kOtherX[] = {6, 7, 7, 6};
static const float kOtherY[] = {2, 1, 5, 7, 2, 5, 5, 5, 2, 1, 5, 2, 2, 1, 3, 6};
static const float kImage[] = {4, 0,  -5, 1, 0,  4, -1, 1, -1, -3, 3,  -2, -4,
                               1, -2, 2,  4, -4, 2, 2,  0, 4,  -1, -2, 4};
static const float kTarget[] = {47,  -4,  -25, 9,  10, 10, -13, 11, -14,
                                -26, -12, 26,  20, 40, 1,  3,   11, 4};
static const float kTwos[] = {2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2};

/* clang-format off */
static const Series kSeries[] = {
  {"dense", 1, -1, 2, 4, {kX}, kY, {14.2234F, 13.2278F, 12.3045F, 11.4484F}},
  {"dense_without_a_bias", 2, -1, 1, 5, {kX}, kY, {14.4375F, 13.995F, 13.5668F, 13.1523F, 12.7512F}},
  {"convolution", 1, -1, 1, 4, {kImage}, kTarget, {403.3333F, 324.0978F, 267.7882F, 226.526F}},
  {"convolution_then_add", 1, -1, 1, 4, {kImage, kTwos}, kTarget,
   {385.5556F, 310.1241F, 256.4867F, 217.1853F}},
  {"convolution_then_add", 1, 1, 1, 4, {kImage, kTwos}, kTarget,
   {385.5555F, 385.5555F, 385.5555F, 385.5555F}},
  {"convolution_then_add", 1, 0, 1, 4, {kImage, kTwos}, kTarget,
   {385.5555F, 385.5555F, 385.5555F, 385.5555F}},
  {"branch_add", 1, -1, 2, 4, {kX}, kY, {14.0124F, 11.0036F, 8.1681F, 6.0974F}},
  {"branch_sub", 1, -1, 2, 4, {kOtherX}, kOtherY, {12.9477F, 5.79475F, 3.0031F, 2.3388F}},
};
/* clang-format on */

#endif
