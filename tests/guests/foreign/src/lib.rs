//! A component written for no host in particular: plain WIT functions, on standard WASI.

// Native linkers reject the symbols that WIT names turn into.
#![cfg(target_arch = "wasm32")]

mod fetch;
mod shapes;

use std::hint::black_box;
use std::io::Write;
use std::time::{Duration, Instant, SystemTime};
use std::{env, fs};

#[allow(unsafe_code, clippy::too_many_arguments)]
mod bindings {
    wit_bindgen::generate!({ world: "foreign", generate_all });

    use super::Component;
    export!(Component with_types_in self);
}

struct Component;

fn text(error: impl ToString) -> String {
    error.to_string()
}

impl bindings::Guest for Component {
    fn greet(name: String) -> String {
        format!("Hello, {name}")
    }

    fn add(a: i32, b: u8) -> i64 {
        i64::from(a) + i64::from(b)
    }

    fn divide(a: f64, b: f64) -> f64 {
        a / b
    }

    fn nothing() {}

    fn a_function_whose_name_is_much_too_long_for_any_client() -> bool {
        true
    }

    fn fetch(
        url: String,
        method: Option<String>,
        body: Option<String>,
        header: Option<String>,
    ) -> Result<String, String> {
        fetch::fetch(&url, method.unwrap_or_else(|| "GET".into()), &body.unwrap_or_default(), header.as_deref())
    }

    fn variable(name: String) -> Option<String> {
        env::var(name).ok()
    }

    fn config(name: String) -> Result<String, String> {
        bindings::wasi::config::store::get(&name).map_err(text)?.ok_or(format!("no {name}"))
    }

    fn read_file(path: String) -> Result<String, String> {
        fs::read_to_string(path).map_err(text)
    }

    fn list_folder(path: String) -> Result<Vec<String>, String> {
        let names = fs::read_dir(path).map_err(text)?.flatten().map(|entry| entry.file_name().display().to_string());
        Ok(names.collect::<std::collections::BTreeSet<_>>().into_iter().collect())
    }

    fn write_file(path: String, content: String, times: Option<u32>, sleep_ms: Option<u32>) -> Result<(), String> {
        let mut file = fs::File::options().create(true).append(true).open(path).map_err(text)?;
        (0..times.unwrap_or(1)).try_for_each(|_| file.write_all(content.as_bytes())).map_err(text)?;
        std::thread::sleep(Duration::from_millis(sleep_ms.unwrap_or(0).into()));
        Ok(())
    }

    fn remove_file(path: String) -> Result<(), String> {
        fs::remove_file(path).map_err(text)
    }

    fn move_file(old: String, new: String) -> Result<(), String> {
        fs::rename(old, new).map_err(text)
    }

    fn link_file(old: String, new: String) -> Result<(), String> {
        fs::hard_link(old, new).map_err(text)
    }

    fn symlink_file(target: String, name: String) -> Result<(), String> {
        let folders = wasip2::filesystem::preopens::get_directories();
        folders.first().ok_or("no folder")?.0.symlink_at(&target, &name).map_err(text)
    }

    fn recurse() {
        black_box(Self::recurse as fn())();
        black_box(());
    }

    fn print(bytes: u32) {
        (0..bytes / 1_000).for_each(|_| println!("{}", "x".repeat(999)));
    }
}

impl bindings::exports::local::demo::time::Guest for Component {
    fn now() -> u64 {
        SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
    }

    fn wait(ms: u32) -> u32 {
        let (began, length) = (Instant::now(), Duration::from_millis(ms.into()));
        while let Some(left) = length.checked_sub(began.elapsed()).filter(|left| !left.is_zero()) {
            std::thread::sleep(left);
        }
        began.elapsed().as_millis() as u32
    }
}
