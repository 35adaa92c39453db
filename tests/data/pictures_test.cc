// What pictures look like is checked against Pillow, in tests/python. These run the decoders'
// threads and their errors under the sanitizers.

#include <gmock/gmock.h>
#include <png.h>

#include <filesystem>

#include "base/format.h"
#include "data/pictures/picture_dataset.h"
#include "support/errors.h"
#include "support/temp_folder.h"

namespace snugfit {
namespace {

class PictureFolder : public testing::Test {
 protected:
  static constexpr int kPictures = 40;

  // Each is of one grey, its number, and has a size of its own.
  PictureFolder() {
    for (int index = 0; index < kPictures; ++index) {
      std::filesystem::create_directory(folder_.Path(index < 30 ? "cat" : "dog"));
      png_image image{.version = PNG_IMAGE_VERSION, .width = 1U + index, .height = 50U - index};
      const std::vector<uint8_t> pixels(size_t{image.width} * image.height, index);
      png_image_write_to_file(&image, PathOf(index).c_str(), 0, pixels.data(), 0, nullptr);
    }
  }

  std::string PathOf(int index) const {
    return folder_.Path(Format("{}/{:02}.png", index < 30 ? "cat" : "dog", index));
  }

  std::unique_ptr<Dataset> Open() const {
    return OpenPictures(
        folder_.Path(""),
        {.form = {9, 8, 3}, .sample_shape = {9, 8, 3}, .flip = true, .crop = true, .threads = 3});
  }

  TempFolder folder_;
};

TEST_F(PictureFolder, GivesEachPictureWhateverWasAnnounced) {
  const auto data = Open();
  EXPECT_THAT(data->labels(), testing::ElementsAre("cat", "dog"));
  const std::vector<int> classes = ReadColumn(*data, 1).ToVector<int>();
  for (int index = kPictures - 1; index >= 0; --index) {
    data->Prefetch(index * 7 % kPictures);
    std::vector<float> pixels(9 * 8 * 3);
    data->ReadAugmented(0, index, /*draw=*/5, DType::kFloat32, pixels.data());
    EXPECT_THAT(pixels, testing::Each(index));
    EXPECT_EQ(classes[index], index / 30);
  }
}

TEST_F(PictureFolder, NamesAPictureThatIsCutShortAfterItWasListed) {
  const auto data = Open();
  std::filesystem::resize_file(PathOf(33), 45);
  EXPECT_TRUE(IsRejected([&] { ReadColumn(*data, 0); }, {"dog/33.png", "truncated"}));
}

TEST_F(PictureFolder, NamesADamagedJpeg) {
  folder_.Write("dog/bad.jpg", "\xFF\xD8\xFF\xD9");
  EXPECT_TRUE(IsRejected([&] { Open(); }, {"dog/bad.jpg", "no image"}));
}

}  // namespace
}  // namespace snugfit
