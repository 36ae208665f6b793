//! Holds what one call writes through `wasi:filesystem` to the component's storage limit.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use wasmtime::component::{LinkerInstance, Resource};
use wasmtime_wasi::async_trait;
use wasmtime_wasi::filesystem::WasiFilesystemView;
use wasmtime_wasi::p2::bindings::filesystem::types::HostDescriptor;
use wasmtime_wasi::p2::{DynOutputStream, FsResult, OutputStream, Pollable, StreamError, StreamResult};

use super::filesystem::{Handle, Outcome, outcome};
use crate::Stop;
use crate::instance::{Guest, Line};

#[derive(Default)]
pub(super) struct Meter(AtomicU64);

struct Metered {
    stream: DynOutputStream,
    meter: Arc<Meter>,
    line: Arc<Line>,
}

impl Meter {
    fn count(&self, bytes: u64, line: &Line) -> wasmtime::Result<()> {
        let (limit, total) =
            (line.component.grants.limits.storage, self.0.load(Ordering::Relaxed).saturating_add(bytes));
        self.0.store(total, Ordering::Relaxed);
        if total > limit.0 { line.halt(Stop::Storage(limit)) } else { Ok(()) }
    }
}

pub(super) fn add_to_linker(types: &mut LinkerInstance<'_, Guest>) -> wasmtime::Result<()> {
    types.func_wrap("[method]descriptor.write-via-stream", |mut store, (file, offset): (Handle, u64)| {
        let stream = store.data_mut().filesystem().write_via_stream(file, offset);
        metered(store.data_mut(), stream)
    })?;
    types.func_wrap("[method]descriptor.append-via-stream", |mut store, (file,): (Handle,)| {
        let stream = store.data_mut().filesystem().append_via_stream(file);
        metered(store.data_mut(), stream)
    })?;
    types.func_wrap_async("[method]descriptor.write", |mut store, (file, bytes, offset): (Handle, Vec<u8>, u64)| {
        Box::new(async move {
            let guest = store.data_mut();
            guest.wasi.written.count(bytes.len() as u64, &guest.line)?;
            outcome(guest.filesystem().write(file, bytes, offset).await)
        })
    })?;
    types.func_wrap_async("[method]descriptor.set-size", |mut store, (file, size): (Handle, u64)| {
        Box::new(async move {
            let guest = store.data_mut();
            guest.wasi.written.count(size, &guest.line)?;
            outcome(guest.filesystem().set_size(file, size).await)
        })
    })
}

fn metered(guest: &mut Guest, stream: FsResult<Resource<DynOutputStream>>) -> Outcome<Resource<DynOutputStream>> {
    outcome(stream.and_then(|handle| {
        let stream = guest.wasi.handles.delete(handle)?;
        let metered = Metered { stream, meter: guest.wasi.written.clone(), line: guest.line.clone() };
        Ok(guest.wasi.handles.push::<DynOutputStream>(Box::new(metered))?)
    }))
}

#[async_trait]
impl OutputStream for Metered {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.meter.count(bytes.len() as u64, &self.line).map_err(StreamError::Trap)?;
        self.stream.write(bytes)
    }

    fn flush(&mut self) -> StreamResult<()> {
        self.stream.flush()
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        self.stream.check_write()
    }

    async fn cancel(&mut self) {
        self.stream.cancel().await;
    }
}

#[async_trait]
impl Pollable for Metered {
    async fn ready(&mut self) {
        self.stream.ready().await;
    }
}
