//! Counts what became of the cells, and prints the table.

use crate::cell::Cell;
use std::collections::BTreeMap;

/// Words from the refusals that are meant for what no cell has tried. A cell that meets one has lost a rewrite or a row.
const LAST_RESORTS: [&str; 2] = ["a construct that", "not known to survive"];

/// What became of one cell on one target.
pub enum Verdict {
    Right,
    /// The device reports that it lacks a feature which the cell needs. Baking may have warned too.
    Missing(Option<String>),
    /// Baking warned of it, and the backend gave this error.
    Refused(String),
    Failed(String),
}

#[derive(Clone, Copy, Default)]
struct Counts {
    right: u32,
    missing: u32,
    refused: u32,
    failed: u32,
}

impl Counts {
    fn add(&mut self, verdict: &Verdict) {
        match verdict {
            Verdict::Right => self.right += 1,
            Verdict::Missing(_) => self.missing += 1,
            Verdict::Refused(_) => self.refused += 1,
            Verdict::Failed(_) => self.failed += 1,
        }
    }
}

#[derive(Default)]
pub struct Report {
    /// The targets, in the order in which they were first met.
    columns: Vec<String>,
    /// By row, and then by target.
    counts: BTreeMap<String, BTreeMap<String, Counts>>,
    total: Counts,
}

impl Report {
    /// Counts a verdict, and prints it if it has a reason.
    pub fn add(&mut self, cell: &Cell, target: &str, mut verdict: Verdict) {
        if let Verdict::Refused(reason) | Verdict::Missing(Some(reason)) = &verdict
            && LAST_RESORTS.iter().any(|words| reason.contains(words))
        {
            verdict = Verdict::Failed(format!("nothing explains this refusal: {reason}"));
        }
        match &verdict {
            Verdict::Right | Verdict::Missing(_) => {}
            Verdict::Refused(reason) => println!("refused {} on {target}: {reason}", cell.name),
            Verdict::Failed(reason) => println!("FAILED {} on {target}: {reason}", cell.name),
        }
        if !self.columns.iter().any(|column| column == target) {
            self.columns.push(target.into());
        }
        for row in [cell.row(), "~all".into()] {
            let row = self.counts.entry(row).or_default();
            row.entry(target.into()).or_default().add(&verdict);
        }
        self.total.add(&verdict);
    }

    /// Counts a row of the translator's table that has no cell as a failure.
    pub fn add_gap(&mut self, row: &str) {
        println!("FAILED: no cell has {row}");
        self.total.failed += 1;
    }

    pub fn failures(&self) -> u32 {
        self.total.failed
    }

    pub fn print(&self) {
        println!("\nEach entry counts cells: right / feature missing / refused / failed");
        print!("{:20}", "");
        for column in &self.columns {
            print!("{column:>18}");
        }
        println!();
        for (row, by_target) in &self.counts {
            print!("{:20}", row.trim_start_matches('~'));
            for column in &self.columns {
                let Counts {
                    right,
                    missing,
                    refused,
                    failed,
                } = by_target.get(column).copied().unwrap_or_default();
                print!("{:>18}", format!("{right}/{missing}/{refused}/{failed}"));
            }
            println!();
        }
        let Counts {
            right,
            missing,
            refused,
            failed,
        } = self.total;
        println!(
            "{} passed, {failed} failed, {missing} skipped",
            right + refused
        );
    }
}
