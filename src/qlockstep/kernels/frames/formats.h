// Stim's result formats, written from packed rows.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "frames/cpu/block.h"

namespace qlockstep::frames {

// For `dets`: runs of columns, each with the letter that names them and their number.
using Labels = std::vector<std::pair<char, Bits64>>;

// `format` is 01, r8, ptb64, hits or dets; b8 is the rows themselves. Bits past the last column must be zero.
std::string encode(const Table& table, std::size_t shots, std::string_view format, const Labels& labels);

}  // namespace qlockstep::frames
