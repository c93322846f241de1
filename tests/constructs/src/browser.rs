//! Offers the cells to `tests/web`.

use crate::cell::Cell;
use crate::device::Device;
use crate::report::Verdict;
use crate::runner::run_on;

pub fn serve(cells: Vec<Cell>) {
    let mut cases = Vec::new();
    for cell in cells {
        cases.push(rhi::Case {
            name: cell.name.clone(),
            run: Box::new(move || run(&cell)),
        });
    }
    rhi::serve(cases);
}

fn run(cell: &Cell) -> rhi::Verdict {
    thread_local! {
        static DEVICE: Device = Device::open(rhi::Backend::Wgpu, false).expect("the browser has the API under test");
    }
    let shader = cell.bake().expect("every cell bakes");
    match DEVICE.with(|device| run_on(cell, &shader, device)) {
        Verdict::Right => rhi::Verdict::Passed,
        Verdict::Missing(_) => rhi::Verdict::Skipped("a feature".into()),
        Verdict::Refused(reason) => rhi::Verdict::Refused(reason),
        Verdict::Failed(reason) => rhi::Verdict::Failed(reason),
    }
}
