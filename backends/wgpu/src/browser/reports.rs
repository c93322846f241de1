//! Gathers a browser's late answers in the order of the calls, and reports them to the core.

use super::Browser;
use super::mirrors::{Fetches, add_results};
use crate::driver::Wgpu;
use js_sys::Promise;
use js_sys::futures::{JsFuture, future_to_promise};
use parking_lot::Mutex;
use rhi_core::backend::Subject;
use rhi_core::{Error, ErrorKind, Result, error};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    /// Both pages and workers have this.
    #[wasm_bindgen(js_name = setTimeout)]
    fn set_timeout(callback: &js_sys::Function, milliseconds: u32);
}

/// Lets the event loop turn.
pub(super) async fn next_turn() {
    _ = JsFuture::from(Promise::new(&mut |resolve, _| set_timeout(&resolve, 0))).await;
}

/// Tasks that run one after another.
#[derive(Default)]
pub(super) struct Agenda {
    last: Mutex<Option<Promise>>,
    errors: Arc<Mutex<Errors>>,
}

/// What the browser has refused, as far as the agenda has come.
#[derive(Default)]
struct Errors {
    /// The error of the very last call, if that made an object.
    of_last_call: Option<Error>,
    /// The last object that was refused. Work that uses it is refused with no better reason than that.
    of_object: Option<Error>,
    /// The first error in the work since the last serial.
    of_work: Option<Error>,
}

impl Agenda {
    fn add(&self, task: impl Future<Output = ()> + 'static) {
        let mut last = self.last.lock();
        let previous = last.take();
        *last = Some(future_to_promise(async {
            if let Some(previous) = previous {
                _ = JsFuture::from(previous).await;
            }
            task.await;
            Ok(JsValue::UNDEFINED)
        }));
    }
}

impl Errors {
    fn add(&mut self, is_of_work: bool, verdict: Result<()>) {
        self.of_last_call = None;
        let Err(error) = verdict else {
            return;
        };
        if is_of_work {
            self.of_work.get_or_insert(error);
        } else {
            log::error!("the browser refused an object: {error}");
            self.of_last_call = Some(error.clone());
            // An object that is made of a refused one has no fault of its own.
            if self.of_object.is_none() || !error.to_string().contains("due to a previous error") {
                self.of_object = Some(error);
            }
        }
    }

    fn take_for_pipeline(&mut self) -> Option<Error> {
        let error = self.of_last_call.take()?;
        self.of_object = None;
        Some(error)
    }

    fn take_for_work(&mut self) -> Option<Error> {
        let error = self.of_work.take()?;
        Some(match self.of_object.take() {
            Some(cause) => Error::new(
                cause.kind(),
                format!("the browser refused an object ({cause}), and then the frame ({error})"),
            ),
            None => error.about("the browser refused the frame"),
        })
    }
}

impl Browser {
    /// Gives the verdict on some calls if it is known. On WebGPU it is not, and goes to a later report.
    pub fn judge_now_or_later(
        &self,
        refusal_kind: ErrorKind,
        verdict: impl Future<Output = Result<()>> + 'static,
    ) -> Result<()> {
        if self.is_webgl() {
            return pollster::block_on(verdict);
        }
        let errors = self.agenda.errors.clone();
        // Calls that make objects have kinds of their own.
        let is_of_work = matches!(refusal_kind, ErrorKind::Driver | ErrorKind::SurfaceLost);
        self.agenda.add(async move {
            let verdict = verdict.await;
            errors.lock().add(is_of_work, verdict);
        });
        Ok(())
    }
}

impl Wgpu {
    /// Gives a future of the end of all work so far, with its readbacks in their mirrors.
    fn end_of_work(&self) -> impl Future<Output = Result<()>> + use<> {
        let device = self.device.clone();
        let queue = self.queue.clone();
        let unfetched = std::mem::take(&mut *self.browser.unfetched.lock());
        let unresolved = std::mem::take(&mut *self.browser.unresolved.lock());
        let fetch = || {
            Fetches::submit(
                &device,
                &queue,
                device.create_command_encoder(&Default::default()),
                unfetched,
            )
        };
        let fetches = self.checked(ErrorKind::Driver, fetch);
        let webgl_end = self.browser.webgl.as_ref().map(|webgl| webgl.end_of_work());
        let (sender, is_done) = futures_channel::oneshot::channel();
        queue.on_submitted_work_done(move || _ = sender.send(()));
        async move {
            match webgl_end {
                Some(end) => end.await?,
                None => _ = is_done.await,
            }
            fetches?.finish().await?;
            if unresolved.is_empty() {
                return Ok(());
            }
            // WebGL gives no result of a query before the event loop has turned.
            next_turn().await;
            let mut encoder = device.create_command_encoder(&Default::default());
            let mut results = Vec::new();
            for queries in &unresolved {
                queries.resolve(&mut encoder);
                add_results(&mut results, queries);
            }
            Fetches::submit(&device, &queue, encoder, results)
                .finish()
                .await
        }
    }

    pub(crate) fn schedule_report(&self, subject: Subject, report: Box<dyn FnOnce(Result<()>)>) {
        let agenda = &self.browser.agenda;
        let errors = agenda.errors.clone();
        let Subject::Submission(serial) = subject else {
            return agenda.add(async move {
                let error = errors.lock().take_for_pipeline();
                report(error.map_or(Ok(()), Err));
            });
        };
        let end = self.end_of_work();
        let loss_reason = self.loss_reason.clone();
        let completed_serial = self.completed_serial.clone();
        agenda.add(async move {
            let outcome = end.await;
            let mut outcome = errors.lock().take_for_work().map_or(outcome, Err);
            if outcome.is_err() {
                // The news of a loss may come just after the errors that it causes.
                next_turn().await;
            }
            match loss_reason.get() {
                Some(reason) => outcome = Err(error!(DeviceLost, "the device was lost: {reason}")),
                None => completed_serial.store(serial, Ordering::Release),
            }
            report(outcome);
        });
    }
}
