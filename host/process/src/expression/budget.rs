//! Bounds the time and memory of one evaluation.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::text::Pattern;

const STEPS: usize = 1_000_000;
const BYTES_A_STEP: usize = 16;

/// Once spent it stays spent, so `||` and `&&` cannot absorb the error and carry on.
pub struct Budget {
    spent: Cell<usize>,
    /// Those that it has paid to compile.
    pub patterns: RefCell<Vec<Rc<Pattern>>>,
}

impl Budget {
    pub fn new() -> Self {
        Self { spent: Cell::new(0), patterns: RefCell::default() }
    }

    pub fn spend(&self, steps: usize) -> Result<(), String> {
        self.spent.set(self.spent.get().saturating_add(steps));
        if self.spent.get() > STEPS {
            return Err(format!("The expression takes more than {STEPS} steps. Do this work in a job."));
        }
        Ok(())
    }

    /// Pays for text that is about to be read or built.
    pub fn spend_on_text(&self, bytes: usize) -> Result<(), String> {
        self.spend(bytes / BYTES_A_STEP)
    }
}
