//! The plots of a page, as SVG.

use anyhow::Result;
use itertools::Itertools;
use plotters::{
    coord::{Shift, types::RangedCoordf64},
    prelude::*,
};
use std::{
    ops::Range,
    time::{Duration, UNIX_EPOCH},
};
use sycl_clock::{
    Comparison, Nanos, Verdict,
    private::text::plain_text,
    results::{Id, Peaks},
};

/// The most lines in one plot. Past the palette, each further round has a shape of its own.
pub const MOST_LINES: usize = SHAPES * COLOURS.len();
/// A dot is a circle, a square, a triangle or a diamond, each filled or hollow.
const SHAPES: usize = 8;
/// The height of a plot with a legend, less that, and the height of a line of the legend.
const PLOT_HEIGHT: u32 = 340;
const LEGEND_LINE: u32 = 20;
/// A letter of the legend is at most about this wide, and a longer name than this is cut.
const LETTER: u32 = 9;
const LONGEST_NAME: usize = 110;
/// The palette of Okabe and Ito, whose colours people with colour blindness can tell apart.
const COLOURS: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(0, 0, 0),
];
/// The plots use the size of the page's own text.
const FONT: (&str, u32) = ("sans-serif", 15);
/// The bars of a histogram. This many show its shape, and are still wide enough to see.
const BINS: usize = 30;
/// An axis goes no further from zero than this, so that a saved file's absurd numbers cannot
/// overflow the plotting library's arithmetic.
const LARGEST: f64 = 1e30;
/// Values that span this ratio get a logarithmic axis, since a linear one would crowd the small
/// ones together.
const LOGARITHMIC_RATIO: f64 = 30.0;

pub struct Point {
    pub x: f64,
    pub y: f64,
    /// The ends of its error bar.
    pub bar: [f64; 2],
}

/// One line of a plot: its name and its points.
pub type Line = (String, Vec<Point>);
type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Chart<'a, 'b> = ChartContext<'b, SVGBackend<'a>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;

pub struct Figure {
    pub section: String,
    pub caption: String,
    pub svg: String,
}

fn figure(
    section: &str,
    caption: String,
    size: (u32, u32),
    draw: impl FnOnce(&Area) -> Result<()>,
) -> Result<Figure> {
    let mut svg = String::new();
    {
        let area = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        area.fill(&WHITE)?;
        draw(&area)?;
        area.present()?;
    }
    Ok(Figure { section: section.into(), caption, svg })
}

/// An axis that is logarithmic if its values are positive and far apart.
struct Axis {
    logarithmic: bool,
    range: Range<f64>,
    label: fn(f64) -> String,
    name: String,
}

impl Axis {
    fn over(name: &str, label: fn(f64) -> String, values: impl Iterator<Item = f64>) -> Self {
        let values = values.map(|value| value.clamp(-LARGEST, LARGEST));
        let (low, high) = values.minmax().into_option().unwrap_or((0.0, 1.0));
        let logarithmic = low > 1e-30 && high >= LOGARITHMIC_RATIO * low;
        let [low, high] = [low, high].map(|end| if logarithmic { end.log10() } else { end });
        let margin = 0.05 * (high - low).max(1e-3 * high.abs()).max(1e-9);
        Self { logarithmic, range: low - margin..high + margin, label, name: plain_text(name) }
    }

    fn place(&self, value: f64) -> f64 {
        if self.logarithmic { value.log10() } else { value }.clamp(self.range.start, self.range.end)
    }

    /// Gives the number of labels. A logarithmic axis gets so few that they are whole powers of
    /// ten.
    fn ticks(&self, most: usize) -> usize {
        let decades = self.range.end.floor() - self.range.start.floor();
        if self.logarithmic { most.min(decades as usize + 1) } else { most }
    }

    fn text(&self, place: f64) -> String {
        (self.label)(if self.logarithmic { 10_f64.powf(place) } else { place })
    }
}

fn number(value: f64) -> String {
    // This rounds to four significant digits, and prints no trailing zeros.
    match format!("{value:.3e}").parse::<f64>().unwrap_or(value) {
        value if value.abs() >= 1e6 => format!("{value:e}"),
        value => value.to_string(),
    }
}

fn time(ns: f64) -> String {
    Nanos(ns).to_string()
}

fn chart<'a, 'b>(area: &'b Area<'a>, x: &Axis, y: &Axis) -> Result<Chart<'a, 'b>> {
    let (width, height) = area.dim_in_pixel();
    let mut chart = ChartBuilder::on(area)
        .margin(8)
        .margin_right(30)
        .x_label_area_size(if x.name.is_empty() { 25 } else { 42 })
        .y_label_area_size(if y.name.is_empty() { 30 } else { 85 })
        .build_cartesian_2d(x.range.clone(), y.range.clone())?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .bold_line_style(BLACK.mix(0.1))
        .label_style(FONT)
        .x_labels(x.ticks(width as usize / (9 * x.text(x.range.start).len() + 40).max(80)))
        .y_labels(y.ticks(height as usize / 40))
        .x_label_formatter(&|place| x.text(*place))
        .y_label_formatter(&|place| y.text(*place))
        .x_desc(&x.name)
        .y_desc(&y.name)
        .draw()?;
    Ok(chart)
}

fn date(seconds: f64) -> String {
    // The end of the year 9999 is the latest that can be written.
    let time = UNIX_EPOCH + Duration::from_secs(seconds.clamp(0.0, 2.5e11) as u64);
    humantime::format_rfc3339_seconds(time).to_string()[..16].replace('T', " ")
}

/// Draws the dot of the line with this index, at a place in pixels.
fn dot(area: &Area, (x, y): (i32, i32), index: usize) -> Result<()> {
    let (colour, shape) = (COLOURS[index % COLOURS.len()], index / COLOURS.len() % SHAPES);
    let corners: &[(i32, i32)] = match shape / 2 {
        0 => &[(-2, -4), (2, -4), (4, -2), (4, 2), (2, 4), (-2, 4), (-4, 2), (-4, -2)],
        1 => &[(-4, -4), (4, -4), (4, 4), (-4, 4)],
        2 => &[(0, -5), (5, 4), (-5, 4)],
        _ => &[(0, -6), (5, 0), (0, 6), (-5, 0)],
    };
    let outline =
        corners.iter().chain(&corners[..2]).map(|(dx, dy)| (x + dx, y + dy)).collect_vec();
    area.draw(&Polygon::new(
        outline.clone(),
        if shape % 2 == 0 { colour } else { WHITE }.filled(),
    ))?;
    Ok(area.draw(&PathElement::new(outline, colour.stroke_width(1)))?)
}

/// The names of lines under a plot, in as many columns as fit.
struct Legend {
    names: Vec<String>,
    column_width: u32,
    rows: u32,
    size: (u32, u32),
}

impl Legend {
    fn of(lines: &[Line]) -> Self {
        let names = lines
            .iter()
            .map(|line| plain_text(&line.0).chars().take(LONGEST_NAME).collect::<String>())
            .collect_vec();
        let column_width =
            30 + LETTER * names.iter().map(|name| name.chars().count() as u32).max().unwrap_or(0);
        let width = (column_width + 40).max(if lines.len() > COLOURS.len() { 1100 } else { 570 });
        let rows = (lines.len() as u32).div_ceil((width - 40) / column_width);
        Self { names, column_width, rows, size: (width, PLOT_HEIGHT + 5 + LEGEND_LINE * rows) }
    }
}

/// Draws each line's points as dots with error bars, and a legend under them. If `joined`, a line
/// connects them. The points of `behind` make a black line behind the dots.
fn dots(
    [section, caption]: [&str; 2],
    [x, y]: [Axis; 2],
    lines: &[Line],
    joined: bool,
    behind: &[(f64, f64)],
) -> Result<Figure> {
    let legend = Legend::of(lines);
    figure(section, caption.into(), legend.size, |area| {
        let above = area.split_vertically(PLOT_HEIGHT).0;
        let mut chart = chart(&above, &x, &y)?;
        let place = |point: (f64, f64)| (x.place(point.0), y.place(point.1));
        chart.draw_series(LineSeries::new(
            behind.iter().copied().map(place),
            BLACK.stroke_width(2),
        ))?;
        for (index, (_, points)) in lines.iter().enumerate() {
            let colour = COLOURS[index % COLOURS.len()];
            let centres = points.iter().map(|point| place((point.x, point.y)));
            chart
                .draw_series(LineSeries::new(centres.filter(|_| joined), colour.stroke_width(2)))?;
            for point in points {
                let [(at, low), (_, high)] =
                    point.bar.map(|end| chart.backend_coord(&place((point.x, end))));
                let bar = [
                    (at - 7, low),
                    (at + 7, low),
                    (at, low),
                    (at, high),
                    (at - 7, high),
                    (at + 7, high),
                ];
                area.draw(&PathElement::new(bar, colour.stroke_width(1)))?;
                dot(area, chart.backend_coord(&place((point.x, point.y))), index)?;
            }
            let (column, row) = (index as u32 / legend.rows, index as u32 % legend.rows);
            let (left, top) = (
                (30 + column * legend.column_width) as i32,
                (PLOT_HEIGHT + row * LEGEND_LINE) as i32,
            );
            dot(area, (left, top + 7), index)?;
            area.draw(&Text::new(&*legend.names[index], (left + 12, top + 2), FONT))?;
        }
        Ok(())
    })
}

/// The axis of the points' values. A linear one of a rate includes zero, so that the heights of the
/// points can be compared.
fn value_axis(unit: &str, lines: &[Line]) -> Axis {
    let values = || {
        lines.iter().flat_map(|line| &line.1).flat_map(|point| {
            let ends = point.bar.into_iter().filter(|&end| end > 0.0);
            ends.chain([point.y])
        })
    };
    let axis = Axis::over(unit, if unit == "time" { time } else { number }, values());
    if axis.logarithmic || unit == "time" {
        axis
    } else {
        Axis::over(unit, number, values().chain([0.0]))
    }
}

/// Plots a figure against a parameter. If `unit` is `time`, the values are nanoseconds.
pub fn sweep(parameter: &str, unit: &str, lines: &[Line]) -> Result<Figure> {
    let x =
        Axis::over(parameter, number, lines.iter().flat_map(|line| &line.1).map(|point| point.x));
    let caption = format!("{unit} against {parameter}, with 95% intervals");
    dots(["Sweeps", &caption], [x, value_axis(unit, lines)], lines, true, &[])
}

/// Plots times against dates, which are seconds since 1970.
pub fn history(name: &str, lines: &[Line]) -> Result<Figure> {
    let dates = lines.iter().flat_map(|line| &line.1).map(|point| point.x);
    let (first, last) = dates.minmax().into_option().unwrap_or_default();
    let margin = 0.08 * (last - first).max(1.0);
    let x = Axis {
        logarithmic: false,
        range: first - margin..last + margin,
        label: date,
        name: "date, UTC".into(),
    };
    dots(["History", name], [x, value_axis("time", lines)], lines, true, &[])
}

pub fn roofline(peaks: Peaks, lines: &[Line], source: &str) -> Result<Figure> {
    let Peaks { gflops, gigabytes_per_second: bandwidth, .. } = peaks;
    let points = || {
        lines
            .iter()
            .flat_map(|line| &line.1)
            .map(|point| (point.x, point.y))
            .filter(|point| point.0 > 0.0)
    };
    let ridge = gflops / bandwidth.max(1e-9);
    let intensities = points().map(|point| point.0);
    let [left, right] = [
        intensities.clone().fold(ridge / 64.0, f64::min),
        intensities.fold(ridge * 16.0, f64::max),
    ];
    let roof = [(left, left * bandwidth), (ridge, gflops), (right, gflops)];
    let x = Axis::over("FLOP per byte", number, [left, right].into_iter());
    let y = Axis::over("GFLOP/s", number, points().chain(roof).map(|point| point.1));
    let hint = match lines {
        [] => "A benchmark that declares both flops and bytes appears here.",
        _ => "A point above the roof works from a cache, or with matrix units.",
    };
    let caption = format!(
        "{source} The peaks are {} GFLOP/s in f32, and {} GB/s. {hint}",
        number(gflops),
        number(bandwidth)
    );
    dots(["Roofline", &caption], [x, y], lines, false, &roof)
}

pub fn histogram(name: &str, samples_ns: &[f64]) -> Result<Figure> {
    let x = Axis::over("", time, samples_ns.iter().copied());
    let width = (x.range.end - x.range.start) / BINS as f64;
    let counts =
        samples_ns.iter().counts_by(|&ns| ((x.place(ns) - x.range.start) / width) as usize);
    let most = counts.values().copied().max().unwrap_or(0).max(4) as f64;
    let y = Axis { logarithmic: false, range: 0.0..most, label: number, name: String::new() };
    figure("Samples", format!("{name}: {} samples", samples_ns.len()), (400, 170), |area| {
        let bar = |(bin, count): (usize, usize)| {
            let left = x.range.start + bin as f64 * width;
            Rectangle::new([(left, 0.0), (left + 0.9 * width, count as f64)], COLOURS[0].filled())
        };
        chart(area, &x, &y)?.draw_series(counts.into_iter().sorted().map(bar))?;
        Ok(())
    })
}

pub fn intervals(pairs: &[(Id, Comparison)], threshold: f64) -> Result<Figure> {
    let (band, rows) = ([1.0 / (1.0 + threshold), 1.0 + threshold], pairs.len() as f64);
    let x =
        Axis::over("speed-up", number, pairs.iter().flat_map(|pair| pair.1.interval).chain(band));
    let y = Axis {
        logarithmic: false,
        range: 0.0..rows,
        label: |_| String::new(),
        name: String::new(),
    };
    let caption = "The candidate's speed-up and its interval. The band is the threshold.";
    figure("Comparisons", caption.into(), (1000, 70 + 28 * pairs.len() as u32), |area| {
        let (left, names) = area.split_horizontally(620);
        let mut chart = chart(&left, &x, &y)?;
        let corners = [(x.place(band[0]), 0.0), (x.place(band[1]), rows)];
        chart.draw_series([Rectangle::new(corners, BLACK.mix(0.08).filled())])?;
        for (row, (id, pair)) in pairs.iter().enumerate() {
            let colour = match pair.verdict {
                Verdict::Faster => COLOURS[2],
                Verdict::Slower => COLOURS[1],
                _ => COLOURS[0],
            };
            let at = |speedup| (x.place(speedup), rows - 0.5 - row as f64);
            chart.draw_series(LineSeries::new(pair.interval.map(at), colour.stroke_width(3)))?;
            chart.draw_series([Circle::new(at(pair.speedup), 5, colour.filled())])?;
            let top = chart.backend_coord(&at(1.0)).1 - 6;
            let label = plain_text(&format!("{}: {id}", pair.verdict));
            names.draw(&Text::new(label, (0, top), FONT))?;
        }
        Ok(())
    })
}
