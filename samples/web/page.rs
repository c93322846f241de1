//! What the page offers to a sample.

use js_sys::Promise;
use js_sys::futures::future_to_promise;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    /// Resolves when the browser wants the next frame.
    #[wasm_bindgen(js_name = nextFrame)]
    pub fn next_frame() -> Promise;
}

/// Runs a sample. The promise fails with the message of its error, which the page shows.
pub fn run<T: Into<JsValue>>(sample: impl Future<Output = rhi::Result<T>> + 'static) -> Promise {
    future_to_promise(async {
        match sample.await {
            Ok(value) => Ok(value.into()),
            Err(error) => Err(error.to_string().into()),
        }
    })
}
