#include <minizip/zip.h>

#include <cerrno>
#include <cstring>

#include "base/arithmetic.h"
#include "base/atomic_file.h"
#include "data/array_view.h"
#include "data/npy.h"
#include "snugfit/dataset.h"

namespace snugfit {
namespace {

constexpr size_t kMaxNameBytes = 65535;
constexpr uLong kUtf8NameFlag = 1 << 11;
constexpr size_t kWriteBytes = 1024 * kMiB;  // minizip counts a write in 32 bits

// Writes stored members, all dated 1 January 1980, so that equal arrays make equal files.
class ZipWriter {
 public:
  explicit ZipWriter(const std::string& path)
      : path_(path),
        file_(path),
        archive_(zipOpen64(file_.temporary_path().c_str(), APPEND_STATUS_CREATE),
                 [](zipFile archive) { return zipClose(archive, nullptr); }) {
    Check(archive_ ? ZIP_OK : ZIP_ERRNO);
  }

  void Add(const std::string& name, const std::string& header, std::span<const std::byte> data) {
    if (name.size() > kMaxNameBytes || name.contains('\0')) {
      Reject("a name in an .npz has at most {} bytes, and none of them zero", kMaxNameBytes);
    }
    const zip_fileinfo info{.tmz_date = {.tm_mday = 1, .tm_year = 1980}};
    Check(zipOpenNewFileInZip4_64(archive_.get(), name.c_str(), &info, nullptr, 0, nullptr, 0,
                                  nullptr, /*method=*/0, /*level=*/0, /*raw=*/0, 0, 0, 0, nullptr,
                                  0, 0, kUtf8NameFlag, /*zip64=*/data.size() > kWriteBytes));
    Check(zipWriteInFileInZip(archive_.get(), header.data(), header.size()));
    for (size_t offset = 0; offset < data.size(); offset += kWriteBytes) {
      Check(zipWriteInFileInZip(archive_.get(), &data[offset],
                                std::min(kWriteBytes, data.size() - offset)));
    }
    Check(zipCloseFileInZip(archive_.get()));
  }

  void Commit() {
    Check(zipClose(archive_.release(), nullptr));
    file_.Commit();
  }

 private:
  void Check(int status) const {
    if (status == ZIP_OK) return;
    Fail(ErrorCode::kSystem, "cannot write {}: {}", path_, std::strerror(errno));
  }

  std::string path_;
  AtomicFile file_;
  std::unique_ptr<void, int (*)(zipFile)> archive_;
};

}  // namespace

void SaveNpy(const std::string& path, const ArrayView& array) {
  RequireWhole(path, array);
  AtomicFile file(path);
  file.Write(FormatNpyHeader(array.type));
  file.Write(array.bytes);
  file.Commit();
}

void SaveNpz(const std::string& path, const std::map<std::string, ArrayView>& arrays) {
  ZipWriter writer(path);
  for (const auto& [name, array] : arrays) {
    RequireWhole(name, array);
    writer.Add(name + ".npy", FormatNpyHeader(array.type), array.bytes);
  }
  writer.Commit();
}

}  // namespace snugfit
