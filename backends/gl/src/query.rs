//! Timestamps and occlusion queries.

use crate::context::{Context, creation_failed};
use glow::HasContext;
use rhi_core::backend::QueryKind;
use rhi_core::{Result, ensure};

/// Query objects of one kind.
pub(crate) struct Queries {
    kind: QueryKind,
    pub names: Vec<glow::Query>,
    /// The number of [jumps of the clock](Context::count_clock_jumps) before they were made.
    earlier_clock_jumps: u64,
}

impl Context {
    pub fn create_queries(&mut self, kind: QueryKind, count: u32) -> Result<Queries> {
        let mut names = Vec::new();
        for _ in 0..count {
            // SAFETY: a baseline call with no arguments.
            names.push(unsafe { self.gl.create_query() }.map_err(creation_failed)?);
        }
        Ok(Queries {
            kind,
            names,
            earlier_clock_jumps: self.count_clock_jumps(kind),
        })
    }

    /// On ES the GPU's clock may jump, as when it changes speed. Asking clears the driver's flag, so jumps are counted.
    fn count_clock_jumps(&mut self, kind: QueryKind) -> u64 {
        const GPU_DISJOINT: u32 = 0x8FBB;
        if kind == QueryKind::Timestamp && self.gl.is_es && self.gl.integer(GPU_DISJOINT) != 0 {
            self.clock_jumps += 1;
        }
        self.clock_jumps
    }

    pub fn delete_queries(&self, queries: Queries) {
        for query in queries.names {
            // SAFETY: a baseline call, on a query that is not used again.
            unsafe { self.gl.delete_query(query) };
        }
    }

    pub fn read_queries(&mut self, queries: &Queries) -> Result<Vec<u64>> {
        let gl = &self.gl;
        if gl.is_desktop(44) {
            // With a host's query buffer bound, the address of a result would count as an offset.
            // SAFETY: a baseline call, and OpenGL 4.4 has this target.
            unsafe { gl.bind_buffer(glow::QUERY_BUFFER, None) };
        }
        let read = |&query| match queries.kind {
            QueryKind::CompactedSize => unreachable!("OpenGL has no rays"),
            // SAFETY: timestamps are offered only with `Extension::Timer`.
            QueryKind::Timestamp => unsafe {
                gl.get_query_parameter_u64(query, glow::QUERY_RESULT)
            },
            // SAFETY: a baseline call, which writes one value.
            QueryKind::Occlusion => unsafe {
                gl.get_query_parameter_u32(query, glow::QUERY_RESULT).into()
            },
        };
        let results = queries.names.iter().map(read).collect();
        self.check_errors("read queries")?;
        let has_jumped = self.count_clock_jumps(queries.kind) > queries.earlier_clock_jumps;
        ensure!(
            queries.kind != QueryKind::Timestamp || !has_jumped,
            Driver,
            "the GPU's clock jumped during the frame, so its times mean nothing; time a later frame"
        );
        Ok(results)
    }
}
