//! Progress, under a real pseudo-terminal. Work is made long by an input that does not come until it has been shown.

use std::fs::File;
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};

use crate::support::{Output, Project, eventually, guest};

const ERASE: &str = "\r\x1b[K";

/// A shell command, whose terminal's output goes to a file.
struct Terminal<'a> {
    project: &'a Project,
    script: Child,
}

impl<'a> Terminal<'a> {
    fn run(project: &'a Project, line: &str) -> Self {
        let (ours, mut script) = (project.command(&[]), Command::new("script"));
        script.current_dir(project.path("")).env_clear();
        script.envs(ours.get_envs().filter_map(|(name, value)| Some((name, value?))));
        script.env("TMPDIR", project.path(""));
        script.env("TERM", "xterm").env("stagehost", ours.get_program()).args(["-qec", line, "/dev/null"]);
        let screen = File::create(project.path("screen")).unwrap();
        Self { project, script: script.stdin(Stdio::piped()).stdout(screen).spawn().unwrap() }
    }

    fn wait_for(&self, text: &str) {
        eventually(text, || self.project.read("screen").contains(text).then_some(()));
    }

    /// All that it has been sent, and the text that is left on it.
    fn end(mut self) -> (String, String) {
        eventually("the command to end", || self.script.try_wait().unwrap());
        let sent = self.project.read("screen");
        let left: String = sent.split_inclusive('\n').filter_map(|line| line.rsplit(ERASE).next()).collect();
        assert!(!left.contains('\x1b'), "progress was left on the screen: {sent:?}");
        (sent, left)
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        drop((self.script.kill(), self.script.wait()));
    }
}

fn with_a_pipe() -> Project {
    let project = Project::new().on_sqlite();
    Output::of(Command::new("mkfifo").arg(project.path("pipe"))).success();
    project
}

#[test]
#[ignore = "needs script"]
fn writing_is_shown_until_the_result_takes_its_place() {
    for (words, result) in [("backup", "Wrote pipe."), ("env export default", "Wrote pipe."), ("record", "Recorded")] {
        let project = with_a_pipe();
        let terminal = Terminal::run(&project, &format!(r#""$stagehost" {words} -o pipe"#));
        terminal.wait_for(" s] Writing pipe, 0.0 MiB");
        assert!(!std::fs::read(project.path("pipe")).unwrap().is_empty());
        assert!(terminal.end().1.starts_with(result), "{words}");
    }
}

#[test]
#[ignore = "needs script"]
fn reading_is_shown_until_the_error_takes_its_place() {
    for (words, shown) in [("replay pipe", "Replaying 1 recording"), ("env import one pipe", "Importing pipe")] {
        let project = with_a_pipe();
        let terminal = Terminal::run(&project, &format!(r#""$stagehost" {words}"#));
        terminal.wait_for(shown);
        std::fs::write(project.path("pipe"), "nonsense\n").unwrap();
        assert!(terminal.end().1.starts_with("stagehost: pipe"), "{words}");
    }
}

#[test]
#[ignore = "needs script"]
fn waiting_for_a_registry_or_a_database_is_shown() {
    const DATABASE: &str = "--database postgres://nobody@ADDRESS/none";
    let project = Project::new().on_sqlite();
    project.run(&["backup", "-o", "backup"]).success();
    for (words, shown) in [
        ("connector add oci://ADDRESS/weather:1".to_owned(), "Pulling 127.0.0.1"),
        (format!("restore backup {DATABASE}"), "Restoring backup"),
        (format!("env prune default --keep 1 {DATABASE}"), "Pruning default"),
        (format!("deploy --tenant acme {DATABASE}"), "Deploying to acme"),
    ] {
        let silent = TcpListener::bind("127.0.0.1:0").unwrap();
        let words = words.replace("ADDRESS", &silent.local_addr().unwrap().to_string());
        Terminal::run(&project, &format!(r#"exec "$stagehost" {words}"#)).wait_for(shown);
    }
}

#[test]
#[ignore = "needs script"]
fn compiling_is_shown_within_the_work_that_needs_it() {
    let cases = [
        ("test", "Running the examples, 0 done > compiling a component"),
        ("env create one --template jira_default", "Making one > "),
        ("connector add probe.wasm", "compiling a component"),
    ];
    for (words, shown) in cases {
        let project = Project::example().on_sqlite();
        project.write("probe.wasm", guest("probe"));
        Terminal::run(&project, &format!(r#"STAGEHOST_CACHE=cold exec "$stagehost" {words}"#)).wait_for(shown);
    }
}

#[test]
#[ignore = "needs script"]
fn nothing_is_shown_to_a_program_or_on_a_terminal_that_cannot_erase() {
    let project = with_a_pipe();
    let quiet = [
        r#""$stagehost" replay pipe --json"#,
        r#""$stagehost" replay pipe --log-format json"#,
        r#""$stagehost" replay pipe 2>errors"#,
        r#"TERM=dumb "$stagehost" replay pipe"#,
    ];
    // They all wait for as long as this one, which shows that the wait is long enough.
    let line =
        format!(r#"exec 3<>pipe; {} 3>&- & "$stagehost" env import one pipe 3>&- & read _"#, quiet.join(" 3>&- & "));
    let terminal = Terminal::run(&project, &line);
    terminal.wait_for("[1 s] Importing pipe");
    assert!(!project.read("screen").contains("Replaying"));
    assert_eq!(project.read("errors"), "");
}
