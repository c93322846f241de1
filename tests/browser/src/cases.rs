//! Offers a suite's cases to the page.

#![expect(deprecated, reason = "that marks `jspi` as experimental")]

use std::cell::RefCell;
use wasm_bindgen::prelude::*;

/// What became of a case.
pub enum Verdict {
    /// It was right.
    Passed,
    /// The device lacks this.
    Skipped(String),
    /// Baking had warned of the error that it met.
    Refused(String),
    /// It was wrong, as this says.
    Failed(String),
}

/// One case of a suite.
pub struct Case {
    /// Its name.
    pub name: String,
    /// Runs it.
    pub run: Box<dyn Fn() -> Verdict>,
}

thread_local! {
    static CASES: RefCell<Vec<Case>> = const { RefCell::new(Vec::new()) };
}

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = notePanic)]
    fn note_panic(message: &str);
}

/// Has the page run these when it is asked to. A panic ends the whole program, so the page is told of it first.
pub fn serve(cases: Vec<Case>) {
    std::panic::set_hook(Box::new(|panic| note_panic(&panic.to_string())));
    CASES.set(cases);
}

#[wasm_bindgen(js_name = listCases)]
pub fn list_cases() -> Vec<String> {
    CASES.with_borrow(|cases| cases.iter().map(|case| case.name.clone()).collect())
}

/// Gives a word for the verdict, then a space and the reason.
#[wasm_bindgen(jspi, js_name = runCase)]
pub fn run_case(position: usize) -> String {
    match CASES.with_borrow(|cases| (cases[position].run)()) {
        Verdict::Passed => "passed ".into(),
        Verdict::Skipped(reason) => format!("skipped {reason}"),
        Verdict::Refused(reason) => format!("refused {reason}"),
        Verdict::Failed(reason) => format!("failed {reason}"),
    }
}
