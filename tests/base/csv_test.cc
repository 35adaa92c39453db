#include "base/csv.h"

#include <gmock/gmock.h>

#include "support/errors.h"
#include "support/temp_folder.h"

namespace snugfit {
namespace {

using testing::ElementsAre;
using Table = std::vector<std::vector<std::string>>;

std::vector<CsvRow> ReadRows(std::string_view text) {
  const TempFolder folder;
  CsvReader reader(folder.Write("table.csv", text));
  std::vector<CsvRow> rows;
  while (std::optional<CsvRow> row = reader.Next()) rows.push_back(*row);
  return rows;
}

Table ReadFields(std::string_view text) {
  Table table;
  for (const CsvRow& row : ReadRows(text)) table.push_back(row.fields);
  return table;
}

std::vector<int64_t> ReadLines(std::string_view text) {
  std::vector<int64_t> lines;
  for (const CsvRow& row : ReadRows(text)) lines.push_back(row.line);
  return lines;
}

TEST(CsvReader, ReadsEveryDialectAlike) {
  for (const char* text :
       {"a,b\n1,2\n", "a,b\n1,2", "a,b\r\n1,2\r\n", "a,b\r1,2\r", "a;b\n1;2\n", "a\tb\n1\t2\n",
        "\xEF\xBB\xBF\"a\",\"b\"\n\"1\",\"2\"", " a , b\n1,\t2 ", "\n,\na,b,,\n  \n1,2,,\n,,,\n"}) {
    EXPECT_EQ(ReadFields(text), (Table{{"a", "b"}, {"1", "2"}})) << text;
  }
  EXPECT_EQ(ReadFields(""), Table{});
}

TEST(CsvReader, TellsDelimitersFromText) {
  EXPECT_EQ(ReadFields("1,5;2,5\n"), (Table{{"1,5", "2,5"}}));
  EXPECT_EQ(ReadFields("\"a;b\",c\n"), (Table{{"a;b", "c"}}));
  EXPECT_EQ(ReadFields("a,b\nx;y;z;w,1\n"), (Table{{"a", "b"}, {"x;y;z;w", "1"}}));
  EXPECT_EQ(ReadFields("\ta\t\tb\n"), (Table{{"", "a", "", "b"}}));
}

TEST(CsvReader, NumbersRowsByTheLineTheyStartOn) {
  EXPECT_THAT(ReadLines("a\n\n\"b\nc\"\nd"), ElementsAre(1, 3, 5));
  EXPECT_THAT(ReadLines("a\r\n\r\n\"b\r\nc\"\r\nd"), ElementsAre(1, 3, 5));
  EXPECT_THAT(ReadLines("a\r\r\"b\rc\"\rd"), ElementsAre(1, 3, 5));
}

TEST(CsvReader, ReadsAcrossItsBuffer) {
  constexpr int kRows = 70'000;  // of an odd length, so that the buffer ends at each place in one
  std::string text;
  for (int i = 0; i < kRows; ++i) text += "\"a\",b\r\n";
  const std::vector<CsvRow> rows = ReadRows(text);
  ASSERT_EQ(rows.size(), kRows);
  for (int i = 0; i < kRows; ++i) {
    ASSERT_EQ(rows[i].line, i + 1);
    ASSERT_THAT(rows[i].fields, ElementsAre("a", "b"));
  }
}

TEST(CsvReader, ReadsUtf16AcrossItsBuffer) {
  constexpr int kRows = 40'000;  // of three units, so that a buffer ends within a surrogate pair
  std::string text = "\xFF\xFE";
  for (int i = 0; i < kRows; ++i) text.append("\x3C\xD8\x32\xDF\n\0", 6);
  EXPECT_EQ(ReadFields(text), Table(kRows, {"\U0001F332"}));
}

TEST(CsvReader, RefusesBrokenText) {
  EXPECT_TRUE(IsRejected([] { ReadRows("a,b\n\"c,d\ne,f\n"); }, {"line 2", "never closed"}));
  EXPECT_TRUE(IsRejected([] { ReadRows("a,b\n\"c,d\n\"e\",f\n"); }, {"line 2", "out of place"}));
  EXPECT_TRUE(IsRejected([] { ReadRows({"i\0d\0", 4}); }, {"UTF-16"}));
  EXPECT_TRUE(IsRejected([] { ReadRows({"\xFF\xFEi\0d", 5}); }, {"not valid UTF-16LE"}));
}

TEST(ParseWholeNumber, TakesOnlyWhatIsExactAndUnambiguous) {
  for (const char* text : {"12", "012", "12.0", "12,00"}) EXPECT_EQ(ParseWholeNumber(text), 12);
  EXPECT_EQ(ParseWholeNumber("-9223372036854775808"), INT64_MIN);
  for (const char* text :
       {"", "x", "1.5", "1.000", "1,000", "1 000", "1.2E+05", "4K", "9223372036854775808"}) {
    EXPECT_EQ(ParseWholeNumber(text), std::nullopt) << text;
  }
}

TEST(FormatCsvRow, IsReadBackAsItWas) {
  const Table table = {{"", "a,b", "c;d", "say \"e\"", "f\ng", " h ", "-5", "ü"}};
  EXPECT_EQ(ReadFields(FormatCsvRow(table[0])), table);
}

TEST(FormatCsvRow, KeepsFormulasAsText) {
  const std::vector<std::string> fields = {"=1+1", "+a", "-2+3", "@b", "=F(1,2)", "'=1", "a=b"};
  EXPECT_EQ(FormatCsvRow(fields), "'=1+1,'+a,'-2+3,'@b,\"'=F(1,2)\",'=1,a=b\n");
}

}  // namespace
}  // namespace snugfit
