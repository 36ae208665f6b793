use std::fs::File;
use std::io::{BufWriter, Seek, Write};
use std::path::PathBuf;

use anyhow::{Result, bail};
use serde_json::json;
use stagehost_runtime::replay::{Extent, Recorded, record};
use stagehost_runtime::{Host, Sort};

use crate::output::{Answer, count, is_stdout, tell, write_whole};
use crate::progress::{Measure, Task};
use crate::project::Options;

#[derive(clap::Args)]
pub struct Arguments {
    /// Where to, or - for stdout
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Start from a snapshot of the environment, or after this entry of its journal
    #[arg(long, value_name = "SNAPSHOT|SEQ")]
    from: Option<String>,
    /// Mask the values of these facts and fields, wherever they occur
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    redact: Vec<String>,
}

pub fn execute(Arguments { output, from, redact }: Arguments, options: &Options) -> Result<Answer> {
    let host = options.open()?;
    let extent = Extent { from: from.map(|from| start(&from, options)).transpose()? };
    let (mut file, Recorded { entries, notes, .. }) = to_a_temporary_file(&host, &extent)?;
    if !redact.is_empty() {
        let _task = Task::begin("Masking the recording, and replaying it");
        let mut masked = BufWriter::new(tempfile::tempfile()?);
        if let Some(divergence) = options.replayer()?.redact(&file, &redact, &mut masked)? {
            tell(format_args!("Nothing was written, since the masked recording would not replay: {divergence}"));
            tell(match divergence.why.contains("even unmasked") {
                true => "Put back what has changed since, or record from a later point with --from.",
                false => "Leave out of --redact what a rule or a look-up depends on.",
            });
            return Ok(Answer::No);
        }
        file = rewound(masked)?;
    }
    write_whole(&output, |out| Ok(std::io::copy(&mut file, out).map(drop)?))?;
    notes.iter().for_each(tell);
    if is_stdout(&output) {
        return Ok(Answer::Yes);
    }
    options.report(
        json!({ "file": output.to_string_lossy(), "entries": entries, "notes": notes }),
        format_args!("Recorded {} in {}.", count(entries, "entry"), output.display()),
    )
}

/// The file is ready to be read.
pub fn to_a_temporary_file(host: &Host, extent: &Extent) -> Result<(File, Recorded)> {
    let mut out = BufWriter::new(tempfile::tempfile()?);
    let recorded = record(host, extent, &mut Task::measured("Recording", Measure::Bytes).counting(&mut out))?;
    Ok((rewound(out)?, recorded))
}

pub fn rewound(mut out: BufWriter<File>) -> Result<File> {
    out.flush()?;
    out.rewind()?;
    Ok(out.into_inner()?)
}

/// The entry after which the recording starts.
fn start(from: &str, options: &Options) -> Result<u64> {
    let environments = options.environments()?;
    let (snapshot, environment) = match (environments.describe(from), from.trim().parse()) {
        (Err(_), Ok(seq)) => return Ok(seq),
        (snapshot, _) => (snapshot?, environments.describe(&options.env)?),
    };
    let made_from = |origin: Option<String>| {
        let (name, seq) = origin.as_ref()?.rsplit_once('@')?;
        Some((name.to_owned(), seq.parse::<u64>().ok()?))
    };
    match (made_from(snapshot.conditions.origin), made_from(environment.conditions.origin)) {
        (Some((source, seq)), _) if source == environment.name && snapshot.sort == Sort::Snapshot => Ok(seq),
        (_, Some((source, _))) if source == snapshot.name => Ok(0),
        _ => bail!(
            "{} is no snapshot of {}. Name its environment with --env, or give a seq from `stagehost log`.",
            snapshot.name,
            environment.name
        ),
    }
}
