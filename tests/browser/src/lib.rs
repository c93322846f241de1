//! What rhi's test suites need in order to run, unchanged, in a browser. There they use this crate under the name `rhi`.
//!
//! A case is plain, blocking code. Where it waits, it awaits the real future instead, and the browser *suspends* it
//! meanwhile by JavaScript Promise Integration. `tests/web` bakes its shaders, and calls the functions in `cases`.

#![cfg(target_family = "wasm")]

pub mod bake;
mod cases;

pub use cases::{Case, Verdict, serve};
pub use rhi::*;

use js_sys::Promise;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    /// The position of the adapter that the page was asked to test.
    #[wasm_bindgen(js_name = chosenAdapter)]
    fn chosen_adapter() -> usize;
}

/// Resolves a promise.
struct Resolver(js_sys::Function);

impl Wake for Resolver {
    fn wake(self: Arc<Self>) {
        _ = self.0.call0(&JsValue::UNDEFINED);
    }
}

/// Awaits a future. It is polled only when it has woken its task.
pub fn block_on<T>(future: impl IntoFuture<Output = T>) -> T {
    let mut future = pin!(future.into_future());
    loop {
        let mut waker = Waker::noop().clone();
        let woken = Promise::new(&mut |resolve, _| waker = Arc::new(Resolver(resolve)).into());
        if let Poll::Ready(value) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return value;
        }
        suspend_until(&woken);
    }
}

#[expect(deprecated, reason = "that marks it as experimental")]
fn suspend_until(promise: &Promise) -> JsValue {
    js_sys::futures::jspi_block_on_promise(promise).expect("the page's promises are kept")
}

/// Runs an expression of JavaScript, and gives its value once that is no promise.
pub fn javascript(expression: &str) -> JsValue {
    let value = js_sys::eval(expression).expect("the expression is valid");
    suspend_until(&Promise::resolve(&value))
}

/// Says whether the page tests WebGL 2, and not WebGPU.
pub fn is_webgl() -> bool {
    chosen_adapter() == 1
}

/// Restricts options to the API under test.
pub fn on_chosen_api(options: Options) -> Options {
    thread_local! {
        static ADAPTER: AdapterInfo = {
            let mut adapters = block_on(adapters_async()).into_iter();
            adapters.find(|adapter| adapter.index == chosen_adapter()).expect("the browser has the API under test")
        };
    }
    ADAPTER.with(|adapter| options.adapter(adapter))
}

/// Opens a device on the API under test, whose tickets can be waited for.
pub fn open_with(options: Options) -> Result<Rhi> {
    let mut options = on_chosen_api(options);
    let suspend = |future: Pin<&mut dyn Future<Output = ()>>| block_on(future);
    rhi_core::backend::settings(&mut options).hooks.suspend = Some(suspend);
    block_on(open_async(options))
}

// `tests/api` sees only the desktop's API, so these pin what a browser adds to it.
const _: fn(&str) -> Result<web::Canvas> = web::Canvas::select;
const _: fn(&web::Canvas) -> [u32; 2] = web::Canvas::size;
const _: fn(web::Canvas) -> SwapchainDesc = |canvas| SwapchainDesc::new(canvas.clone(), 1, 1);
