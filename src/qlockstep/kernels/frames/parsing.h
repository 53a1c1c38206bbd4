// Stim's result formats, read into packed rows.
#pragma once

#include <string>
#include <string_view>

#include "frames/cpu/block.h"

namespace qlockstep::frames {

struct Parsed {
    std::size_t shots = 0, bytes = 0;
    std::string problem;  // what is wrong with the next shot, as the rest of a sentence about it
};

// Reads up to `most` whole shots from the start of `data`, which `is_last` if the file ends with it. `format` is 01,
// r8, ptb64, hits or dets. With ptb64, `most` is a multiple of 64.
Parsed parse(std::string_view data, bool is_last, std::string_view format, const Table& table, std::size_t most);

}  // namespace qlockstep::frames
