pub mod junit;

use std::fs::File;
use std::io::{BufReader, BufWriter};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use stagehost_runtime::Problem;
use stagehost_runtime::replay::{Replayer, Verdict};

use super::record::rewound;
use crate::output::{Answer, count, one_line, print, tell, write_whole};
use crate::progress::{Measure, Task};
use crate::project::Options;

#[derive(clap::Args)]
pub struct Arguments {
    /// Recordings, or folders of .jsonl files
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write today's results into the recordings. It fails on an effect that was never recorded
    #[arg(long)]
    update: bool,
}

struct Replayed {
    file: String,
    verdict: Result<Verdict>,
    seconds: f64,
}

pub fn execute(arguments: Arguments, options: &Options) -> Result<Answer> {
    let (files, replayer) = (recordings(&arguments.files)?, options.replayer()?);
    let bytes = files.iter().filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum();
    let task = Task::measured(format_args!("Replaying {}", count(files.len(), "recording")), Measure::ShareOf(bytes));
    let all = side_by_side(&files, |path| {
        let (file, began) = (path.display().to_string(), Instant::now());
        let verdict = replay(&replayer, (path, &file), arguments.update, &task);
        Replayed { file, verdict, seconds: began.elapsed().as_secs_f64() }
    });
    drop(task);
    let verdicts = || all.iter().filter_map(|it| it.verdict.as_ref().ok());
    let mut problems: Vec<_> = verdicts().flat_map(|verdict| &verdict.problems).map(Problem::to_string).collect();
    problems.sort();
    problems.dedup();
    problems.iter().for_each(tell);
    if let Some(path) = &arguments.junit {
        junit::write(path, "stagehost replay", &Vec::from_iter(all.iter().map(Replayed::as_a_case)))?;
    }

    let (diverged, refused) = (verdicts().filter(|it| it.divergence.is_some()).count(), all.len() - verdicts().count());
    if options.json {
        let recordings = Vec::from_iter(all.iter().map(Replayed::as_json));
        print(json!({ "success": diverged + refused == 0, "recordings": recordings }))?;
    } else {
        all.iter().filter_map(Replayed::report).try_for_each(print)?;
    }
    if diverged > 0 && !options.json {
        tell(match arguments.update {
            true => "A recording that diverges is left as it was. Run the process again, and record that.",
            false => "If the change is intended, run this again with --update.",
        });
    }
    let errors: Vec<_> = all.iter().filter_map(|it| Some(format!("{:#}", it.verdict.as_ref().err()?))).collect();
    if !errors.is_empty() {
        bail!("{}", errors.join("\nstagehost: "));
    }
    Ok(if diverged == 0 { Answer::Yes } else { Answer::No })
}

/// Each only once, since two updates of one file would race.
fn recordings(named: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in named {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let inside = std::fs::read_dir(path).with_context(|| format!("{} cannot be read", path.display()))?;
        let is_a_recording = |file: &PathBuf| file.extension().is_some_and(|it| it.eq_ignore_ascii_case("jsonl"));
        let mut inside: Vec<_> = inside.flatten().map(|entry| entry.path()).filter(is_a_recording).collect();
        if inside.is_empty() {
            bail!("{} has no .jsonl file. Make one with `stagehost record -o FILE`.", path.display());
        }
        inside.sort();
        files.append(&mut inside);
    }
    let mut known = std::collections::HashSet::new();
    files.retain(|file| known.insert(file.canonicalize().unwrap_or_else(|_| file.clone())));
    Ok(files)
}

/// With a thread for each core, and the results in the order of `files`.
fn side_by_side<T: Send>(files: &[PathBuf], work: impl Fn(&Path) -> T + Sync) -> Vec<T> {
    // As much as a command's main thread has, for deeply nested JSON.
    const STACK_BYTES: usize = 8 << 20;
    let (next, reactor) = (AtomicUsize::new(0), tokio::runtime::Handle::current());
    let take = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|index| *index < files.len());
    let worker = || {
        let _inside = reactor.enter();
        Vec::from_iter(std::iter::from_fn(take).map(|index| (index, work(&files[index]))))
    };
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(files.len());
    let mut done = std::thread::scope(|scope| {
        let spawn = |_| std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, worker).ok();
        let helpers: Vec<_> = (1..threads).filter_map(spawn).collect();
        let mut done = worker();
        for helper in helpers {
            done.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        done
    });
    done.sort_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, result)| result).collect()
}

fn replay(replayer: &Replayer, (path, name): (&Path, &str), is_an_update: bool, task: &Task) -> Result<Verdict> {
    let file = File::open(path).with_context(|| format!("{name} cannot be read"))?;
    let mut input = BufReader::with_capacity(64 << 10, task.counting(file));
    if !is_an_update {
        return Ok(replayer.replay(name, &mut input)?);
    }
    let mut updated = BufWriter::new(tempfile::tempfile()?);
    let verdict = replayer.update(name, &mut input, &mut updated)?;
    if verdict.divergence.is_none() && verdict.changed > 0 {
        write_whole(path, |out| Ok(std::io::copy(&mut rewound(updated)?, out).map(drop)?))?;
    }
    Ok(verdict)
}

impl Replayed {
    fn report(&self) -> Option<String> {
        let (file, Verdict { entries, changed, divergence, .. }) =
            (one_line(&self.file, 500), self.verdict.as_ref().ok()?);
        Some(match divergence {
            Some(divergence) => format!("{file}:{}: {divergence}", divergence.line),
            None if *changed > 0 => format!("{file}: updated, with {} changed.", count(changed, "entry")),
            None => format!("{file}: {} replayed, no divergence.", count(entries, "entry")),
        })
    }

    fn as_json(&self) -> Value {
        let Self { file, verdict, .. } = self;
        let Ok(Verdict { entries, changed, divergence, .. }) = verdict else {
            return json!({ "file": file, "status": "refused", "error": self.as_a_case().error });
        };
        let status = divergence.as_ref().map_or(if *changed > 0 { "updated" } else { "clean" }, |_| "diverged");
        json!({ "file": file, "status": status, "entries": entries, "changed": changed, "divergence": divergence })
    }

    fn as_a_case(&self) -> junit::Case {
        junit::Case {
            suite: "replay".into(),
            name: self.file.clone(),
            seconds: self.seconds,
            failure: self.report().filter(|_| self.verdict.as_ref().is_ok_and(|it| it.divergence.is_some())),
            error: self.verdict.as_ref().err().map(|error| format!("{error:#}")),
        }
    }
}
