//! The figures, each beside what it is held against.

use std::time::Duration;

const HEADINGS: [&str; COLUMNS] = ["benchmark", "figure", "peak MB", "beside", "figure", "peak MB", "ratio", "target"];
const COLUMNS: usize = 8;
const COLUMNS_OF_TEXT: [usize; 3] = [0, 3, 7];

#[derive(Default)]
pub struct Table(Vec<[String; COLUMNS]>);

#[derive(Clone, Copy)]
pub struct Figure {
    pub value: f64,
    unit: &'static str,
    peak_memory: Option<u64>,
}

/// What a benchmark is held against.
#[derive(Clone, Copy)]
pub struct Floor {
    pub name: &'static str,
    /// For the ratio of the two.
    pub target: Target,
}

#[derive(Clone, Copy)]
pub enum Target {
    None,
    AtMost(f64),
    AtLeast(f64),
    Under(f64),
}

/// For work that has to go through all of its data, and so may take ten times as long for ten times as much.
pub const A_TENTH: Floor = Floor { name: "a tenth of that", target: Target::AtMost(10.0) };

impl Figure {
    pub fn new(value: f64, unit: &'static str) -> Self {
        Self { value, unit, peak_memory: None }
    }

    pub fn time(time: Duration) -> Self {
        Self::new(time.as_secs_f64() * 1e6, "µs")
    }

    pub fn count(count: u64) -> Self {
        Self::new(count as f64, "")
    }

    pub fn megabytes(bytes: u64) -> Self {
        Self::new(bytes as f64 / 1e6, "MB")
    }

    pub fn holding(self, peak_memory: Option<u64>) -> Self {
        Self { peak_memory, ..self }
    }

    /// How long each takes, of this many a second.
    pub fn as_time(self) -> Self {
        Self { value: 1e6 / self.value, unit: "µs", ..self }
    }

    fn cells(self) -> [String; 2] {
        let places = usize::from(self.value < 100.0 && self.value.fract() != 0.0);
        let peak = self.peak_memory.map(|bytes| format!("{:.0}", Self::megabytes(bytes).value));
        [format!("{:.places$} {:2}", self.value, self.unit), peak.unwrap_or_default()]
    }
}

impl Target {
    fn verdict(self, value: f64) -> String {
        let (relation, bound, is_met) = match self {
            Self::None => return String::new(),
            Self::AtMost(most) => ("at most", most, value <= most),
            Self::AtLeast(least) => ("at least", least, value >= least),
            Self::Under(limit) => ("under", limit, value < limit),
        };
        format!("{relation} {bound}: {}", if is_met { "met" } else { "MISSED" })
    }
}

impl Table {
    pub fn figure(&mut self, name: &str, figure: Figure) {
        self.bounded(name, figure, Target::None);
    }

    /// With a target for the figure itself.
    pub fn bounded(&mut self, name: &str, figure: Figure, target: Target) {
        let [value, peak] = figure.cells();
        self.add_row(&[name, &value, &peak, "", "", "", "", &target.verdict(figure.value)]);
    }

    pub fn compare(&mut self, name: &str, floor: Floor, (subject, bare): (Figure, Figure)) {
        let ([value, peak], [bare_value, bare_peak]) = (subject.cells(), bare.cells());
        let ratio = subject.value / bare.value;
        let (verdict, ratio) = (floor.target.verdict(ratio), format!("{ratio:.2}"));
        self.add_row(&[name, &value, &peak, floor.name, &bare_value, &bare_peak, &ratio, &verdict]);
    }

    pub fn skip(&mut self, name: &str, remedy: &str) {
        self.add_row(&[name, "skipped", "", remedy]);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn print(&self) {
        let headings = HEADINGS.map(String::from);
        let rows = || [&headings].into_iter().chain(&self.0);
        println!();
        for row in rows() {
            let cells = row.iter().enumerate().map(|(column, cell)| {
                let width = rows().map(|row| row[column].chars().count()).max().unwrap_or(0);
                if COLUMNS_OF_TEXT.contains(&column) { format!("{cell:width$}") } else { format!("{cell:>width$}") }
            });
            println!("{}", cells.collect::<Vec<_>>().join("  ").trim_end());
        }
    }

    fn add_row(&mut self, cells: &[&str]) {
        self.0.push(std::array::from_fn(|column| cells.get(column).copied().unwrap_or_default().to_owned()));
    }
}
