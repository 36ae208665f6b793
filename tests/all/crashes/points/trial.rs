//! One workload with one fault at one point, and what must hold afterwards.

use std::path::Path;
use std::sync::Arc;

use super::machine::{Fault, Point};
use super::power::{Image, image_of, put_back};
use super::rig::{Rig, Told};
use super::wire::Wire;
use crate::databases::server::Server;
use crate::support::{Output, Project};

/// One thing that a user asks for.
pub struct Workload {
    pub name: &'static str,
    pub prepare: fn(&Rig),
    pub act: fn(&Rig) -> Told,
    /// Whether it has taken effect. It panics if only a part has, or if any has twice.
    pub is_done: fn(&Rig) -> bool,
}

/// A workload's project, as each trial finds it.
pub struct Start<'a> {
    pub workload: &'a Workload,
    database: Option<&'a Arc<Server>>,
    files: Image,
    /// The state, if it is to be in PostgreSQL and there is any.
    backup: Option<tempfile::TempPath>,
}

/// What an error says if the request is not simply to be sent again.
const CAUTIONS: [&str; 2] = ["may have been stored", "o not repeat it"];

impl<'a> Start<'a> {
    pub fn of(workload: &'a Workload, database: Option<&'a Arc<Server>>) -> Self {
        let rig = Rig::new(Project::new().on_sqlite());
        (workload.prepare)(&rig);
        rig.stop_the_server();
        let (mut files, mut backup) = (image_of(&rig.project.path("")), None);
        if database.is_some() && rig.project.path(".stagehost").exists() {
            let file = backup.insert(tempfile::NamedTempFile::new().unwrap().into_temp_path());
            Output::of(rig.project.command(&["backup", "-o"]).arg(file)).success();
            files.retain(|path, _| !path.starts_with(".stagehost"));
        }
        Self { workload, database, files, backup }
    }

    /// Has `fault` strike once so many of its points have passed. Gives all the points, and the one that was struck.
    pub fn try_with(&self, fault: Fault, passing: usize) -> (Vec<Point>, Option<Point>) {
        let Workload { act, is_done, .. } = self.workload;
        let (rig, _wire) = self.rig();
        let machine = &rig.machine;
        if fault.cuts_the_power() {
            machine.follow_syncs();
        }
        machine.state().plan = Some((fault, passing));
        rig.is_traced.set(true);
        let told = act(&rig);
        machine.reach(Point::End);
        rig.is_traced.set(false);
        let (points, struck, has_crashed) = {
            let mut state = machine.state();
            (state.plan, state.is_full) = (None, false);
            (state.points.clone(), state.struck.clone().map(|(_, point)| point), state.has_crashed)
        };
        let _context = Context(format!("{}: {fault:?} {passing} at {struck:?}, told {told:?}", self.workload.name));
        if has_crashed {
            rig.stop_the_server();
            machine.lose_what_is_not_synced();
        }
        let mut again = Ok(());
        if let Err(said) = &told {
            assert!(struck.as_ref().is_some_and(|point| *point != Point::End), "it failed with no fault");
            if fault.fills_a_disk() {
                assert!(said.contains("No space left") || said.contains("disk is full"), "the cause is not named");
            }
            // The user does as the error says. A server that has not crashed is the same one.
            let looks_first = has_crashed || CAUTIONS.iter().any(|caution| said.contains(caution));
            if !(looks_first && is_done(&rig)) {
                // It is refused if the first try has taken effect after all.
                again = act(&rig);
            }
        }
        assert!(is_done(&rig), "it is not there. Another try gave {again:?}");
        rig.stop_the_server();
        image_of(&rig.project.path("")).keys().for_each(|path| audit(&rig, path, has_crashed));
        (points, struck)
    }

    fn rig(&self) -> (Rig, Option<Wire>) {
        let mut rig = Rig::new(Project::new().on_sqlite());
        put_back(&self.files, &rig.project.path(""));
        rig.has_its_own_cache = rig.project.path("cache").exists();
        let Some(server) = self.database else { return (rig, None) };
        let wire = Wire::to(server, &rig.machine);
        let url = server.url(&format!("sslmode=disable&schema=test_{}", fastrand::u64(..)));
        rig.project.database = Some(url.replace(&format!(":{}/", server.port), &format!(":{}/", wire.port)));
        self.backup.iter().for_each(|file| drop(rig.run(&format!("restore {} --resume", file.display())).unwrap()));
        rig.machine.state().points.clear();
        (rig, Some(wire))
    }
}

/// Each database is sound, and only a crash leaves a temporary file.
fn audit(rig: &Rig, path: &Path, has_crashed: bool) {
    let name = path.file_name().unwrap().to_string_lossy();
    if name.ends_with(".db") || name.ends_with(".index") {
        let database = rusqlite::Connection::open(rig.project.path("").join(path)).unwrap();
        assert_eq!(database.query_row("PRAGMA integrity_check", [], |row| row.get(0)), Ok("ok".to_owned()), "{name}");
    }
    let is_hidden = name.starts_with('.') && ![".stagehost", ".git", ".gitignore", ".env"].contains(&&*name);
    assert!(has_crashed || !(is_hidden || name.contains(".new")), "{} is left over", path.display());
    assert!(!name.contains(".conflict-"), "{} is a conflict, though nobody has edited a file", path.display());
}

/// Says which trial it was, if it fails.
struct Context(String);

impl Drop for Context {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("^ {}", self.0);
        }
    }
}
