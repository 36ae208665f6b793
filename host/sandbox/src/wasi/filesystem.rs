//! `wasi:filesystem`: the granted folders as preopens.
//!
//! wasmtime-wasi keeps a guest inside them. The guards here keep it from the host's own files within them, tell
//! why a path was refused, and journal the intent before the first change.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use wasmtime::component::{LinkerInstance, Resource};
use wasmtime_wasi::filesystem::{Descriptor, Dir, WasiFilesystemView};
use wasmtime_wasi::p2::FsResult;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    DescriptorFlags, ErrorCode, HostDescriptor, NewTimestamp, OpenFlags, PathFlags,
};
use wasmtime_wasi::{FsPerms, OpenMode};

use crate::folder::{Access, Position};
use crate::instance::Guest;

pub(super) type Handle = Resource<Descriptor>;
pub(super) type Outcome<T> = wasmtime::Result<(Result<T, ErrorCode>,)>;

#[derive(Default)]
pub(crate) struct Folders {
    /// Where each descriptor that the guest has been given leads.
    open: HashMap<u32, Position>,
    changed: BTreeSet<PathBuf>,
}

impl Folders {
    /// Puts what the instance has changed on the disk, before its call is acknowledged.
    pub(crate) fn sync(&self) {
        let with_folders = self.changed.iter().flat_map(|path| [Some(&**path), path.parent()]).flatten();
        for path in with_folders.collect::<BTreeSet<&Path>>().into_iter().filter(|it| it.is_file() || it.is_dir()) {
            drop(std::fs::File::open(path).and_then(|file| file.sync_all()));
        }
    }
}

pub(super) fn add_preopens(preopens: &mut LinkerInstance<'_, Guest>) -> wasmtime::Result<()> {
    preopens.func_wrap("get-directories", |mut store, (): ()| {
        let (guest, mut handles) = (store.data_mut(), Vec::new());
        for preopen in guest.line.ask(|effects, asker| Ok(effects.preopens(asker)))?.unwrap_or_default() {
            let (rights, mode) = match preopen.position.is_writable {
                true => (FsPerms::ReadWrite, OpenMode::READ | OpenMode::WRITE),
                false => (FsPerms::ReadOnly, OpenMode::READ),
            };
            // Not on this thread, which has to stay free to give up on a file that blocks.
            let handle = guest.wasi.handles.push(Descriptor::Dir(Dir::new(preopen.folder, rights, mode, false)))?;
            guest.wasi.folders.open.insert(handle.rep(), preopen.position);
            handles.push((handle, preopen.name));
        }
        Ok((handles,))
    })
}

/// Gives the guest a refusal, or else goes on with the position.
macro_rules! admit {
    ($guest:expr, $folder:expr, $path:expr, $access:expr) => {
        match $guest.admit($folder, $path, $access)? {
            Some(position) => position,
            None => return Ok((Err(ErrorCode::NotPermitted),)),
        }
    };
}

/// Replaces a method that changes one path with one that asks first.
macro_rules! guard {
    ($linker:expr, $name:literal, $method:ident, $access:expr) => {
        $linker.func_wrap_async($name, |mut store, (folder, path): (Handle, String)| {
            Box::new(async move {
                admit!(store.data_mut(), &folder, &path, $access);
                outcome(store.data_mut().filesystem().$method(folder, path).await)
            })
        })
    };
}

pub(super) fn add_guards(types: &mut LinkerInstance<'_, Guest>) -> wasmtime::Result<()> {
    guard!(types, "[method]descriptor.create-directory-at", create_directory_at, Access::Write)?;
    guard!(types, "[method]descriptor.remove-directory-at", remove_directory_at, Access::Move)?;
    guard!(types, "[method]descriptor.unlink-file-at", unlink_file_at, Access::Move)?;
    types.func_wrap_async("[method]descriptor.open-at", |mut store, arguments| {
        Box::new(async move { open(store.data_mut(), arguments).await })
    })?;
    types.func_wrap_async("[method]descriptor.rename-at", |mut store, arguments| {
        Box::new(async move { rename(store.data_mut(), arguments).await })
    })?;
    types.func_wrap_async("[method]descriptor.set-times-at", |mut store, arguments| {
        Box::new(async move { set_times(store.data_mut(), arguments).await })
    })?;
    // A link would give a guarded file a second name, or lead another program out of the folder.
    let no_link = || Ok((Err::<(), _>(ErrorCode::NotPermitted),));
    types.func_wrap("[method]descriptor.symlink-at", move |_, _: (Handle, String, String)| no_link())?;
    types.func_wrap("[method]descriptor.link-at", move |_, _: (Handle, PathFlags, String, Handle, String)| no_link())
}

async fn open(
    guest: &mut Guest,
    (folder, links, path, how, rights): (Handle, PathFlags, String, OpenFlags, DescriptorFlags),
) -> Outcome<Handle> {
    let writes = how.contains(OpenFlags::CREATE) || how.contains(OpenFlags::TRUNCATE);
    let access = if writes || rights.contains(DescriptorFlags::WRITE) { Access::Write } else { Access::Read };
    let position = admit!(guest, &folder, &path, access);
    let opened = guest.filesystem().open_at(folder, links, path, how, rights).await;
    outcome(opened.inspect(|handle| drop(guest.wasi.folders.open.insert(handle.rep(), position))))
}

async fn rename(guest: &mut Guest, (from, old, to, new): (Handle, String, Handle, String)) -> Outcome<()> {
    admit!(guest, &from, &old, Access::Move);
    admit!(guest, &to, &new, Access::Move);
    outcome(guest.filesystem().rename_at(from, old, to, new).await)
}

async fn set_times(
    guest: &mut Guest,
    (folder, links, path, accessed, modified): (Handle, PathFlags, String, NewTimestamp, NewTimestamp),
) -> Outcome<()> {
    admit!(guest, &folder, &path, Access::Write);
    outcome(guest.filesystem().set_times_at(folder, links, path, accessed, modified).await)
}

pub(super) fn outcome<T>(result: FsResult<T>) -> Outcome<T> {
    Ok((match result {
        Ok(value) => Ok(value),
        Err(error) => Err(error.downcast()?),
    },))
}

impl Guest {
    fn admit(&mut self, folder: &Handle, path: &str, access: Access) -> wasmtime::Result<Option<Position>> {
        let Some(from) = self.wasi.folders.open.get(&folder.rep()) else { return Ok(None) };
        let position = self.line.ask(|effects, asker| effects.admit_path(asker, from, path, access))?.ok();
        if access != Access::Read {
            self.wasi.folders.changed.extend(position.as_ref().map(|position| position.real.clone()));
        }
        Ok(position)
    }
}
