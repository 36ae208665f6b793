//! Which paths have been touched, from inotify. The kernel queues an event before the change returns to whoever made
//! it, so reading the queue when a call asks, with no thread in between, misses nothing.

#[cfg(target_os = "linux")]
pub(super) use inotify::Watcher;
#[cfg(not(target_os = "linux"))]
pub(super) use none::Watcher;

#[cfg(target_os = "linux")]
mod inotify {
    use std::collections::{BTreeSet, HashMap};
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;
    use std::path::Path;

    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
    use rustix::io::Errno;

    /// ext4, XFS, Btrfs, tmpfs, OverlayFS, ZFS and F2FS. Others may be changed from another machine, unseen.
    const LOCAL_FILE_SYSTEMS: [u32; 7] =
        [0xef53, 0x5846_5342, 0x9123_683e, 0x0102_1994, 0x794c_7630, 0x2fc1_2fc1, 0xf2f5_2010];

    #[derive(Debug)]
    pub struct Watcher {
        queue: OwnedFd,
        folders: HashMap<i32, String>,
    }

    impl Watcher {
        pub fn new() -> Option<Self> {
            let queue = inotify::init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC).ok()?;
            Some(Self { queue, folders: HashMap::new() })
        }

        /// Watches the folder at `real`, whose path from the topmost, with a `/` at its end, is `shown`.
        ///
        /// `None` if that cannot be relied on.
        pub fn add(&mut self, real: &Path, shown: &str) -> Option<()> {
            let changes = WatchFlags::MODIFY | WatchFlags::CLOSE_WRITE | WatchFlags::ATTRIB;
            let flags = changes | WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE | WatchFlags::MOVE_SELF;
            LOCAL_FILE_SYSTEMS.contains(&(rustix::fs::statfs(real).ok()?.f_type as u32)).then_some(())?;
            self.folders.insert(inotify::add_watch(&self.queue, real, flags).ok()?, shown.to_owned());
            Some(())
        }

        /// The paths touched since it was last asked. `None` if it has lost track.
        pub fn touched(&mut self) -> Option<BTreeSet<String>> {
            let (mut buffer, mut touched) = ([MaybeUninit::uninit(); 4_096], BTreeSet::new());
            let mut events = inotify::Reader::new(&self.queue, &mut buffer);
            loop {
                let event = match events.next() {
                    Ok(event) if !event.events().contains(ReadFlags::QUEUE_OVERFLOW) => event,
                    Err(Errno::AGAIN) => return Some(touched),
                    _ => return None,
                };
                let Some(folder) = self.folders.get(&event.wd()) else { continue };
                match event.file_name() {
                    Some(name) => touched.extend(name.to_str().map(|name| format!("{folder}{name}"))),
                    // The topmost folder has itself been moved or removed.
                    None if folder.is_empty() => return None,
                    None if event.events().contains(ReadFlags::IGNORED) => drop(self.folders.remove(&event.wd())),
                    None => {}
                }
            }
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod none {
    #[derive(Debug)]
    pub enum Watcher {}

    impl Watcher {
        pub fn new() -> Option<Self> {
            None
        }

        pub fn add(&mut self, _: &std::path::Path, _: &str) -> Option<()> {
            None
        }

        pub fn touched(&mut self) -> Option<std::collections::BTreeSet<String>> {
            None
        }
    }
}
