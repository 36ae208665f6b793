use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, anyhow, bail};
use serde_json::json;
use stagehost_runtime::{check_connector_name, disk};

use crate::output::Answer;
use crate::project::Options;

/// The language, path and text of every file that a scaffold has.
const FILES: &[(&str, &str, &str)] = include!(concat!(env!("OUT_DIR"), "/scaffolds.rs"));
/// What the connector is called in the templates.
const PLACEHOLDER: &str = "my-connector";
/// The grants are in NAME.toml, and these are other programs' settings.
const RESERVED: [&str; 7] = ["cargo", "clippy", "pyproject", "ruff", "rust-toolchain", "rustfmt", "stagehost"];

#[derive(clap::Args)]
pub struct Arguments {
    /// What to call it
    name: String,
    /// The language to write it in
    #[arg(long, value_enum, ignore_case = true, default_value = "rust")]
    lang: Language,
    /// Where to write it: a new or an empty folder [default: ./NAME]
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Language {
    Rust,
    #[value(alias = "py")]
    Python,
    #[value(alias = "javascript")]
    Js,
}

impl Language {
    /// Its folder in `scaffolds/`, and the commands that test and build it.
    fn scaffold(self) -> (&'static str, &'static [&'static str]) {
        match self {
            Self::Rust => ("rust", &["cargo test", "cargo build-wasm"]),
            Self::Python => ("python", &["python3 -m unittest discover src", "python3 build.py"]),
            Self::Js => ("js", &["npm install", "npm test", "npm run build"]),
        }
    }
}

pub fn execute(Arguments { name, lang, dir }: &Arguments, options: &Options) -> Result<Answer> {
    check_name(name)?;
    let folder = dir.clone().unwrap_or_else(|| name.into());
    if folder.symlink_metadata().is_ok() && !fs::read_dir(&folder).is_ok_and(|mut it| it.next().is_none()) {
        bail!("{} is there already, and is left as it is. Choose another name, or give --dir.", folder.display());
    }
    let (language, commands) = lang.scaffold();
    let files = write(language, name, &folder).with_context(|| format!("{} cannot be written", folder.display()))?;

    let project = for_a_shell(&project_from(&folder, &options.project)?);
    let mut steps = vec![format!("cd {}", for_a_shell(&folder))];
    steps.extend(commands.iter().map(ToString::to_string));
    steps.push(format!("stagehost connector add {name}.wasm --grant --project {project}"));
    steps.push(format!(r#"stagehost call greet '{{"name": "Ada"}}' --project {project}"#));
    let folder = folder.to_string_lossy();
    options.report(
        json!({ "name": name, "language": language, "folder": folder, "files": files, "next": steps }),
        format_args!("Started {name} in {folder}. Its README.md says what is where. Next:\n\n  {}", steps.join("\n  ")),
    )
}

/// Stricter than the host, because the name goes into source code and commands.
fn check_name(name: &str) -> Result<()> {
    check_connector_name(name).map_err(|why| anyhow!(why))?;
    if name.starts_with('-') || !name.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter)) {
        bail!("the name {name:?} cannot be used. Give ASCII letters, digits, - and _, with no - in front.");
    }
    if RESERVED.contains(&&*name.to_lowercase()) {
        bail!("the grants would be in {name}.toml, which another program reads as its settings. Choose another name.");
    }
    Ok(())
}

fn write(language: &str, name: &str, folder: &Path) -> io::Result<Vec<String>> {
    let mut written = Vec::new();
    for (_, file, text) in FILES.iter().filter(|(own, ..)| *own == language) {
        let file = file.replace(PLACEHOLDER, name);
        disk::make_file(&folder.join(&file), text.replace(PLACEHOLDER, name).as_bytes(), 0o666)?;
        written.push(file);
    }
    Ok(written)
}

/// The way to the project from inside the new folder.
fn project_from(folder: &Path, project: &Path) -> io::Result<PathBuf> {
    match (folder.canonicalize()?.parent(), project.canonicalize()) {
        (Some(parent), Ok(project)) if parent == project => Ok("..".into()),
        _ => Ok(std::path::absolute(project)?.components().collect()),
    }
}

fn for_a_shell(path: &Path) -> String {
    let path = path.to_string_lossy();
    let path = if path.starts_with('-') { format!("./{path}") } else { path.into_owned() };
    let is_plain = path.chars().all(|letter| letter.is_alphanumeric() || "-_./".contains(letter));
    if is_plain { path } else { format!("'{}'", path.replace('\'', r"'\''")) }
}
