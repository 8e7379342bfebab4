use std::ops::RangeBounds;
use std::sync::Mutex;
use std::time::Duration;

use hookferry_ports::Random;

use crate::lock;

pub struct SeededRandom(Mutex<fastrand::Rng>);

impl SeededRandom {
    pub fn new(seed: u64) -> Self {
        Self(Mutex::new(fastrand::Rng::with_seed(seed)))
    }

    pub fn within(&self, range: impl RangeBounds<u64>) -> u64 {
        lock(&self.0).u64(range)
    }

    pub fn happens(&self, probability: f64) -> bool {
        self.fraction() < probability
    }

    pub fn pick<T>(&self, choices: impl IntoIterator<Item = T>) -> Option<T> {
        lock(&self.0).choice(Vec::from_iter(choices))
    }

    pub fn choose<T, const N: usize>(&self, choices: [T; N]) -> T {
        self.pick(choices).expect("there is something to choose")
    }

    /// Up to `longest`, with every order of magnitude equally likely: races need the short ones.
    pub fn duration(&self, longest: Duration) -> Duration {
        let span = longest.as_millis() as f64 + 1.0;
        Duration::from_millis(span.powf(self.fraction()) as u64 - 1)
    }
}

impl Random for SeededRandom {
    fn bits(&self) -> u128 {
        lock(&self.0).u128(..)
    }
}

/// How often the fakes do what AWS may do without failing: repeat or hold up a message, fire a timer
/// early, late or twice, cut a page short. At first they never do.
pub struct Disorder {
    rate: Mutex<f64>,
    random: SeededRandom,
}

impl Disorder {
    pub fn new(seed: u64) -> Self {
        Self { rate: Mutex::new(0.0), random: SeededRandom::new(seed) }
    }

    pub fn set_rate(&self, probability: f64) {
        *lock(&self.rate) = probability;
    }

    /// The dice for deciding how, if this is an occasion for disorder.
    pub(super) fn strikes(&self) -> Option<&SeededRandom> {
        self.random.happens(*lock(&self.rate)).then_some(&self.random)
    }
}

impl Default for Disorder {
    fn default() -> Self {
        Self::new(0)
    }
}
