//! What was measured, shown as the median and range of its runs.

use std::fmt;
use std::time::Duration;

#[derive(Default)]
pub struct Figures(Vec<(String, Vec<f64>)>);

impl Figures {
    pub fn add(&mut self, name: &str, value: f64) {
        match self.0.iter_mut().find(|(known, _)| known == name) {
            Some((_, values)) => values.push(value),
            None => self.0.push((name.to_owned(), vec![value])),
        }
    }
}

impl fmt::Display for Figures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (name, values) in &self.0 {
            let [least, median, most] = [0, 50, 100].map(|percent| percentile(values, percent));
            let digits = if median < 100.0 { 2 } else { 0 };
            writeln!(f, "  {name:<52} {median:>8.digits$}  ({least:.digits$} to {most:.digits$})")?;
        }
        Ok(())
    }
}

/// By nearest rank.
pub fn percentile(values: &[f64], percent: usize) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[(sorted.len() * percent).div_ceil(100).saturating_sub(1)]
}

pub fn millis(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1_000.0
}
