// The command line of tensorops-onnx.
#include "emit.hpp"
#include "parser.hpp"
#include "translate.hpp"

#include <charconv>
#include <iostream>

namespace {

using namespace importer;

constexpr const char* usage = R"(Usage: tensorops-onnx MODEL.onnx --output DIR [OPTIONS]

Writes an ONNX model as a tensorops function in DIR/model.hpp, with its weights in DIR/weights/. DIR/packed.hpp
has the same model for the host, with its constants folded and its weights packed, in parts that compile quickly.

  --main                    Also write DIR/main.cpp, a program that runs the model on .npy files
  --portable                Also write DIR/portable.hpp and DIR/portable.cpp, for tensorops-portable to compile
  --dim NAME=N              Fix a symbolic dim
  --dim NAME=MIN:MAX        Bound one
  --constant NAME=FILE.npy  Fix an input, such as axes that must be known at compile time
  --namespace NAME          The namespace of the generated code (default: model)
  --operators               List the supported operators, and exit
)";

struct command {
    std::string model;
    specialization fixed;
    emit_options output;
};

std::int64_t read_extent(std::string_view text) {
    std::int64_t number = -1;
    const auto read = std::from_chars(text.data(), text.data() + text.size(), number);
    require(number >= 0 && number < std::int64_t{1} << 48 && read.ptr == text.data() + text.size(),
            "--dim: ", quote(text), " is not an extent");
    return number;
}

to::dim read_bounds(std::string_view text) {
    const std::size_t colon = text.find(':');
    if (colon == std::string_view::npos) return read_extent(text);
    const to::dim bounds{read_extent(text.substr(0, colon)), read_extent(text.substr(colon + 1))};
    require(bounds.min <= bounds.max, "--dim: the minimum of ", quote(text), " is above its maximum");
    return bounds;
}

void read_option(command& c, const std::string& option, const std::string& argument) {
    if (option == "--output") {
        c.output.folder = argument;
    } else if (option == "--namespace") {
        require(identifiers().claim(argument) == argument, "--namespace: ", quote(argument), " is not a usable name");
        c.output.name_space = argument;
    } else {
        // A dim's name may hold '=', and so may a path.
        const std::size_t equals = option == "--dim" ? argument.rfind('=') : argument.find('=');
        require(equals != std::string::npos && equals != 0, option, " takes NAME=VALUE, not ", quote(argument));
        const std::string name = argument.substr(0, equals);
        const std::string given = argument.substr(equals + 1);
        const bool is_new = option == "--dim"
                                ? c.fixed.dims.emplace(name, read_bounds(given)).second
                                : c.fixed.constants.emplace(name, std::make_shared<array>(load_array(given))).second;
        require(is_new, option, ' ', quote(name), " is given twice");
    }
}

command read_command(const std::vector<std::string>& words) {
    command c;
    for (std::size_t i = 0; i < words.size(); ++i) {
        const std::string& word = words[i];
        if (word == "--main") {
            c.output.with_main = true;
        } else if (word == "--portable") {
            c.output.is_portable = true;
        } else if (word == "--output" || word == "--dim" || word == "--constant" || word == "--namespace") {
            require(++i < words.size(), word, " needs a value");
            read_option(c, word, words[i]);
        } else {
            require(!word.starts_with('-'), "unknown option ", quote(word), "; see --help");
            require(c.model.empty(), "more than one model is given");
            c.model = word;
        }
    }
    require(!c.model.empty() && !c.output.folder.empty(), "a model and --output DIR are needed; see --help");
    c.output.source = std::filesystem::path(c.model).filename().string();
    return c;
}

} // namespace

int main(int argc, char** argv) {
    const std::vector<std::string> words(argv + 1, argv + argc);
    for (const std::string& word : words) {
        if (word == "--help" || word == "-h") {
            std::cout << usage;
            return 0;
        }
        if (word != "--operators") continue;
        for (const auto& each : parsers()) std::cout << each.first << '\n';
        return 0;
    }
    command c;
    try {
        c = read_command(words);
    } catch (const std::exception& why) {
        std::cerr << "tensorops-onnx: " << why.what() << '\n';
        return 2;
    }
    try {
        model m = read_model(c.model);
        specialize(m, c.fixed);
        function plain(form::plain);
        function packed(form::packed);
        for (function* each : {&plain, &packed}) translator(m, c.fixed, *each);
        emit(plain, packed, c.output);
    } catch (const std::exception& why) {
        std::cerr << "tensorops-onnx: " << c.model << ": " << why.what() << '\n';
        return 1;
    }
}
