// A dot plot on a logarithmic axis, so that a loss looks as large as the equal gain.
#include "chart.hpp"

#include "markdown.hpp"

#include <sstream>

namespace bench {
namespace {

constexpr double width = 860, plot_left = 170, plot_right = 750, plot_top = 84, band_height = 42;
constexpr const char* place_colours[] = {"#0b6fb8", "#d1600a"};
constexpr const char* place_names[] = {"in cache", "in DRAM"};

/// The rows of one workload: those in cache, then those in DRAM.
struct band {
    std::string name;
    std::vector<const suite_row*> rows[2];
};

class chart {
public:
    explicit chart(const results& run) : measured(run) {
        for (const suite_row& row : measured.rows) {
            const double speedup = measured.speedup(row);
            if (std::isnan(speedup)) continue;
            if (bands.empty() || bands.back().name != workload_name(row)) bands.push_back({workload_name(row), {}});
            bands.back().rows[row.in_dram ? 1 : 0].push_back(&row);
            lowest = std::min(lowest, static_cast<int>(std::floor(std::log2(speedup))));
            highest = std::max(highest, static_cast<int>(std::ceil(std::log2(speedup))));
        }
    }

    std::string draw() {
        if (bands.empty()) return {};
        const double bottom = plot_top + band_height * static_cast<double>(bands.size());
        svg << "<svg xmlns='http://www.w3.org/2000/svg' width='" << width << "' height='" << bottom + 56
            << "' viewBox='0 0 " << width << ' ' << bottom + 56 << "' font-family='sans-serif' font-size='13'>\n";
        rectangle(0, 0, width, bottom + 56, "white");
        draw_heading();
        draw_axis(bottom);
        for (std::size_t i = 0; i < bands.size(); ++i) draw(bands[i], plot_top + band_height * static_cast<double>(i));
        svg << "</svg>\n";
        return svg.str();
    }

private:
    void draw_heading() {
        text(16, 28,
             "<tspan font-size='17' font-weight='bold'>Speedup of tensorops over the faster of oneDNN and "
             "Eigen</tspan>");
        for (int place = 0; place < 2; ++place) {
            dot(22 + 96 * place, 51, place_colours[place], 1, place_names[place]);
            text(32 + 96 * place, 51, place_names[place]);
        }
        dot(214, 51, "#444", 2, "two threads");
        text(224, 51, "two threads");
        line(328, 43, 328, 59, "#222", 2);
        text(338, 51, "geometric mean. Each dot is one shape and element type.");
        text(width - 16, plot_top - 10, "geomean", "end", "#555");
    }

    void draw_axis(double bottom) {
        rectangle(plot_left, plot_top, x_of(1) - plot_left, bottom - plot_top, "#fbeeee");
        for (int power = lowest; power <= highest; ++power) {
            const double speedup = std::exp2(power);
            line(x_of(speedup), plot_top, x_of(speedup), bottom, power == 0 ? "#555" : "#ddd", 1);
            if (highest - lowest > 10 && power % 2 != 0) continue; // the labels would touch
            text(x_of(speedup), bottom + 14, (power < 0 ? "1/" : "") + cell(std::exp2(std::abs(power)), 0), "middle");
        }
        text(x_of(1) - 10, bottom + 36, "&#8592; tensorops is slower", "end", "#555");
        text(x_of(1) + 10, bottom + 36, "tensorops is faster &#8594;", "start", "#555");
    }

    void draw(const band& b, double top) {
        line(16, top, width - 16, top, "#e4e4e4", 1);
        std::string label = b.name;
        std::ranges::replace(label, '_', ' ');
        text(16, top + band_height / 2, label);
        for (int place = 0; place < 2; ++place) {
            if (b.rows[place].empty()) continue;
            const double y = top + band_height * (0.29 + 0.42 * place);
            std::vector<double> speedups;
            for (const suite_row* row : b.rows[place]) {
                speedups.push_back(measured.speedup(*row));
                dot(x_of(speedups.back()), y, place_colours[place], row->work.threads,
                    row->name + ": " + cell(speedups.back(), 2));
            }
            const double mean = geometric_mean(speedups);
            line(x_of(mean), y - 8, x_of(mean), y + 8, "#222", 2);
            text(width - 16, y, cell(mean, 2), "end", place_colours[place]);
        }
    }

    [[nodiscard]] double x_of(double speedup) const {
        return plot_left + (plot_right - plot_left) * (std::log2(speedup) - lowest) / (highest - lowest);
    }
    void rectangle(double x, double y, double across, double down, const char* colour) {
        svg << "<rect x='" << x << "' y='" << y << "' width='" << across << "' height='" << down << "' fill='" << colour
            << "'/>\n";
    }
    void line(double x1, double y1, double x2, double y2, const char* colour, int thickness) {
        svg << "<line x1='" << x1 << "' y1='" << y1 << "' x2='" << x2 << "' y2='" << y2 << "' stroke='" << colour
            << "' stroke-width='" << thickness << "'/>\n";
    }
    void dot(double x, double y, const char* colour, int threads, const std::string& tooltip) {
        svg << "<circle cx='" << x << "' cy='" << y << "' r='4' stroke='" << colour << "' fill='" << colour
            << "' fill-opacity='" << (threads == 1 ? 0.65 : 0) << "'><title>" << tooltip << "</title></circle>\n";
    }
    /// `y` is the middle of the letters.
    void text(double x, double y, const std::string& content, const char* anchor = "start",
              const char* colour = "#222") {
        svg << "<text x='" << x << "' y='" << y + 4.5 << "' text-anchor='" << anchor << "' fill='" << colour << "'>"
            << content << "</text>\n";
    }

    const results& measured;
    std::vector<band> bands;
    int lowest = -1, highest = 1; // powers of two
    std::ostringstream svg;
};

} // namespace

std::string draw_chart(const results& measured) { return chart(measured).draw(); }

} // namespace bench
