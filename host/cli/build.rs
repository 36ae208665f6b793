//! Builds the guests for WASI, and writes the tables that embed them, the example processes and the scaffolds.

#[path = "scaffolds/embed.rs"]
mod scaffolds;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs, io};

use sha2::{Digest, Sha256};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const TARGET: &str = "wasm32-wasip2";
/// Names a folder of `guest_NAME.wasm` files, which are then embedded as they are.
const PREBUILT: &str = "STAGEHOST_PREBUILT_GUESTS";
const EXAMPLE: &str = "skills/refund";
const DEMO: &str = "skills/ship-a-change";
const RECORD_DEFAULTS: &str = "guests/records/core/defaults";
const INPUTS: [&str; 8] = ["guests", "replicas", "tests/guests", "wit", "Cargo.toml", "Cargo.lock", EXAMPLE, DEMO];

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<()> {
    let root = path_variable("CARGO_MANIFEST_DIR")?;
    let out = path_variable("OUT_DIR")?;
    for input in INPUTS.into_iter().chain(scaffolds::INPUTS) {
        println!("cargo:rerun-if-changed={input}");
    }

    let built_ins = folders_holding("grants.toml", &root.join("guests"))?;
    let replicas = folders_holding("grants.toml", &root.join("replicas"))?;
    let test_guests = folders_holding("Cargo.toml", &root.join("tests/guests"))?;
    let guests = [built_ins.as_slice(), &replicas, &test_guests].concat();
    println!("cargo:rerun-if-env-changed={PREBUILT}");
    let built = match path_variable(PREBUILT) {
        Ok(folder) => {
            println!("cargo:rerun-if-changed={}", folder.display());
            folder
        }
        Err(_) => require_target().and_then(|()| build_guests(&guests, &root, &out))?,
    };
    // Copied, because another checkout that uses the same target folder may overwrite the originals.
    for file in guests.iter().map(|name| wasm_file(name)) {
        let original = built.join(&file);
        fs::copy(&original, out.join(&file)).map_err(|error| format!("cannot copy {}: {error}", original.display()))?;
    }

    fs::write(out.join("built_ins.rs"), built_ins_table(&built_ins, &replicas, &root, &out)?)?;
    fs::write(out.join("example.rs"), files_table(&root, ".", EXAMPLE)?)?;
    fs::write(out.join("demo.rs"), files_table(&root, ".", DEMO)?)?;
    fs::write(out.join("records.rs"), files_table(&root, RECORD_DEFAULTS, "context")?)?;
    fs::write(out.join("scaffolds.rs"), scaffolds::scaffolds_table(&root)?)?;
    println!("cargo:rustc-env=STAGEHOST_TEST_GUESTS={}", out.display());
    Ok(())
}

fn require_target() -> Result<()> {
    let rustc = path_variable("RUSTC")?;
    let answer = Command::new(rustc).args(["--print", "target-libdir", "--target", TARGET]).output()?;
    if Path::new(String::from_utf8_lossy(&answer.stdout).trim()).is_dir() {
        return Ok(());
    }
    Err(format!("the built-in components need Rust's {TARGET} target. Run: rustup target add {TARGET}").into())
}

/// Gives the folder that has each guest's `.wasm` file.
fn build_guests(names: &[String], root: &Path, out: &Path) -> Result<PathBuf> {
    // Beside the outer profile folders, so that they all share it. Inside one, the two cargos would deadlock.
    let shared = out.ancestors().nth(4).ok_or("OUT_DIR is not inside a target folder")?.join("guests");
    let status = Command::new(path_variable("CARGO")?)
        .current_dir(root)
        .args(["build", "--locked", "--profile", "guest", "--target", TARGET])
        .args(names.iter().map(|name| format!("--package=guest-{name}")))
        .arg("--target-dir")
        .arg(&shared)
        .env("CARGO_BUILD_BUILD_DIR", &shared)
        // This also displaces the host's link and coverage flags, which break guests.
        .env("CARGO_ENCODED_RUSTFLAGS", remap_flag())
        // Otherwise `cargo clippy` lints the guests in place of building them.
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .stdout(io::stderr())
        .status()?;
    if !status.success() {
        return Err("the guests did not build; cargo's own errors are above".into());
    }
    Ok(shared.join(TARGET).join("guest"))
}

/// Keeps this machine's paths out of the guests, whose digests identify them in journals. Those of the workspace are
/// relative already.
fn remap_flag() -> String {
    let cargo_home = path_variable("CARGO_HOME").ok().or_else(|| Some(env::home_dir()?.join(".cargo")));
    cargo_home.map(|home| format!("--remap-path-prefix={}=/cargo", home.display())).unwrap_or_default()
}

fn built_ins_table(guests: &[String], replicas: &[String], root: &Path, out: &Path) -> Result<String> {
    let mut rows = Vec::new();
    for name in guests.iter().chain(replicas) {
        let (is_replica, file) = (replicas.contains(name), wasm_file(name));
        let folder = format!("{}/{name}", if is_replica { "replicas" } else { "guests" });
        let wasm = format!("include_bytes!({})", path_from("OUT_DIR", &file));
        let digest: String = Sha256::digest(fs::read(out.join(&file))?).iter().map(|it| format!("{it:02x}")).collect();
        let grants = text_of(&format!("{folder}/grants.toml"));
        let listing = Some(format!("{folder}/tools.json")).filter(|listing| root.join(listing).is_file());
        let listing = listing.map_or("None".to_owned(), |listing| format!("Some({})", text_of(&listing)));
        let files = format!("wasm: {wasm}, digest: {digest:?}, grants: {grants}, listing: {listing}");
        rows.push(format!("BuiltIn {{ name: {name:?}, {files}, is_replica: {is_replica} }}"));
    }
    Ok(table(rows.into_iter()))
}

/// The files in `folder`, which is in `base`, each with its path from there.
fn files_table(root: &Path, base: &str, folder: &str) -> Result<String> {
    let files = files_under(&root.join(base), folder)?;
    Ok(table(files.iter().map(|file| format!("({file:?}, {})", text_of(&format!("{base}/{file}"))))))
}

/// Code that embeds a file of the checkout.
fn text_of(file: &str) -> String {
    format!("include_str!({})", path_from("CARGO_MANIFEST_DIR", file))
}

/// Cargo does not run this script again for a checkout that has moved, so the tables must not name its folder.
fn path_from(variable: &str, file: &str) -> String {
    format!("concat!(env!({variable:?}), {:?})", format!("/{file}"))
}

fn table(rows: impl Iterator<Item = String>) -> String {
    format!("&[\n    {}\n]\n", rows.collect::<Vec<_>>().join(",\n    "))
}

fn wasm_file(guest: &str) -> String {
    format!("guest_{}.wasm", guest.replace('-', "_"))
}

fn folders_holding(file: &str, parent: &Path) -> Result<Vec<String>> {
    Ok(sorted_names(parent)?.into_iter().filter(|name| parent.join(name).join(file).is_file()).collect())
}

/// Paths relative to `root`, with `/` on every system.
fn files_under(root: &Path, folder: &str) -> Result<Vec<String>> {
    let mut files = Vec::new();
    for name in sorted_names(&root.join(folder))? {
        let path = format!("{folder}/{name}");
        if root.join(&path).is_dir() {
            files.extend(files_under(root, &path)?);
        } else {
            files.push(path);
        }
    }
    Ok(files)
}

/// Leaves out hidden files, which editors and file managers drop anywhere.
fn sorted_names(folder: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder).map_err(|error| format!("cannot list {}: {error}", folder.display()))? {
        names.push(entry?.file_name().to_string_lossy().into_owned());
    }
    names.retain(|name| !name.starts_with('.'));
    names.sort();
    Ok(names)
}

fn path_variable(name: &str) -> Result<PathBuf> {
    env::var_os(name).map(PathBuf::from).ok_or_else(|| format!("{name} is not set").into())
}
