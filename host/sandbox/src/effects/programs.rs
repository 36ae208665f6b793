//! Running a granted program, which is one outside effect.

use std::time::Instant;

use serde::Deserialize;
use serde_json::{Value, json};
use stagehost_store::EffectKind;

use super::outside::{Exchange, Intent};
use super::{Asker, Effects, Outside, Setback};
use crate::Stop;
use crate::bindings::stagehost::component::types::Failure;
use crate::grants::Missing;
use crate::network::Unanswered;
use crate::servers::{Ended, Program};

const MAX_PROGRAMS: usize = 1_000;
const MAX_COMMAND_BYTES: usize = 64 << 10;
const MAX_INPUT_BYTES: usize = 16 << 20;

#[derive(Deserialize)]
struct Request {
    command: Vec<String>,
    #[serde(default)]
    input: String,
}

impl Effects {
    pub(crate) fn run_program(&mut self, asker: Asker<'_>, request: &str) -> Result<String, Setback> {
        let (component, limits) = (asker.component, &asker.component.grants.limits);
        let Request { command, input } = serde_json::from_str(&self.secrets(component).scrub_text(request.to_owned()))
            .map_err(|error| {
                self.refuse((EffectKind::Program, ""), "invalid", format!("That is no command: {error}."))
            })?;
        let line = command.join(" ");
        self.admit_program(asker, &command, &input)
            .map_err(|(code, message)| self.refuse((EffectKind::Program, &line), code, message))?;

        let summary = format!("`{}`", &line[..line.floor_char_boundary(200)]);
        let request = json!({ "command": command, "input": self.payload(Some(input.as_bytes())) });
        let is_unrepeatable = !asker.effect.is_repeatable();
        let intent = Intent { kind: EffectKind::Program, request, summary: &summary, is_unrepeatable };
        let answer = self.exchange(asker, &intent, |effects| {
            let world = &effects.world;
            let program = Program::new(&component.grants.programs.env, world.folder.project(), &world.variables);
            // Asked only here, since an answer that was recorded may be fed back anywhere.
            let ended = match world.writes_folder {
                true => program.run((&command[0], &command[1..]), input.as_bytes(), limits.output, asker.deadline),
                false => Err(Unanswered::Denied(format!(
                    "Programs run only in the local `default` environment, which has the real folder, so {summary} was not run."
                ))),
            };
            match ended {
                Ok(Ended { status, stdout, stderr }) => {
                    let [stdout, stderr] = [stdout, stderr].map(|bytes| {
                        let text = without_logins(&String::from_utf8_lossy(&program.secrets.scrub(&bytes)));
                        effects.payload(Some(text.as_bytes()))
                    });
                    let answer = json!({ "status": status, "stdout": stdout, "stderr": stderr });
                    Ok(Exchange { answer, was_turned_away: false, retry_after: None })
                }
                Err(Unanswered::NotSent(why)) => {
                    let message = format!("{} could not be started: {why}. Install it, or mend PATH.", command[0]);
                    let answer = json!({ "failure": { "code": "failed", "message": message } });
                    Ok(Exchange { answer, was_turned_away: true, retry_after: None })
                }
                Err(why) => intent.unanswered(why, |text| text),
            }
        })?;
        if Instant::now() >= asker.deadline {
            return Err(Stop::Time(limits.time.0).into());
        }

        if let Some(failure) = answer.get("failure") {
            let text = |name: &str| failure[name].as_str().unwrap_or_default().to_owned();
            return Err(Setback::Refused(Failure { code: text("code"), message: text("message") }));
        }
        let text = |name: &str| -> Result<Value, Setback> {
            Ok(String::from_utf8_lossy(&self.content(&answer[name])?.unwrap_or_default()).into())
        };
        Ok(json!({ "status": answer["status"], "stdout": text("stdout")?, "stderr": text("stderr")? }).to_string())
    }

    fn admit_program(&self, asker: Asker<'_>, command: &[String], input: &str) -> Result<(), (&'static str, String)> {
        let (component, bytes) = (asker.component, command.iter().map(|word| word.len() + 1).sum::<usize>());
        let Some(program) = command.first().filter(|_| command.iter().all(|word| !word.contains('\0'))) else {
            return Err(("invalid", "A command is a program and its arguments, with no zero byte in them.".into()));
        };
        if bytes > MAX_COMMAND_BYTES || input.len() > MAX_INPUT_BYTES || self.requests >= MAX_PROGRAMS {
            let limits =
                format!("{} KiB of arguments and {} MiB of input", MAX_COMMAND_BYTES >> 10, MAX_INPUT_BYTES >> 20);
            Err(("too-large", format!("A call may run {MAX_PROGRAMS} programs, each with at most {limits}.")))
        } else if self.world.outside != Outside::All {
            Err(("denied", self.why_not_outside(program)))
        } else if !component.grants.programs.allow(command) {
            let grant = component.to_allow(Missing::Command(command));
            Err(("denied", format!("{} may not run this {program} command. {grant}", component.name)))
        } else {
            Ok(())
        }
    }
}

/// Takes `user:password@` out of web addresses. Programs print those from settings that the host does not know.
fn without_logins(text: &str) -> String {
    let mut parts = text.split("://");
    let mut kept = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let authority = part.split(|it: char| it == '/' || it.is_whitespace()).next().unwrap_or_default();
        let is_on_the_web = kept.ends_with("http") || kept.ends_with("https");
        let host = authority.rfind('@').filter(|_| is_on_the_web).map_or(0, |at| at + 1);
        kept.extend(["://", &part[host..]]);
    }
    kept
}
