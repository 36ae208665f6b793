//! From SQLite to PostgreSQL and back.

use serde_json::json;

use super::server::Server;
use super::{complete, count, run, with_errand};
use crate::support::Project;

/// The same project twice: on SQLite, and on the server.
fn twins(server: &Server) -> [Project; 2] {
    let project = || with_errand(Project::with_probe(""));
    let twins = [project().on_sqlite(), project().on_postgres(&server.url(""))];
    twins.iter().for_each(|project| _ = project.write("stagehost.toml", "template = \"github_default\""));
    twins
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_export_and_a_recording_from_either_database_serve_on_the_other() {
    let server = Server::start();
    let [sqlite, postgres] = &twins(&server);
    for (from, to) in [(sqlite, postgres), (postgres, sqlite)] {
        complete(from, "r", "ask");
        count(from);
        let file = json!({ "owner": "acme", "repo": "product", "path": "a", "content": "Grüße", "message": "Add a" });
        from.call("github_create_or_update_file", file).ok();
        let image = run(from, "env export default").stdout;
        assert!(
            ["git/", "run/r", "work/", "data/probe/"].iter().all(|key| image.contains(&format!("\"key\":\"{key}")))
        );
        run(to.write("image", &image), "env import moved image");
        assert_eq!(run(to, "env export moved").stdout, image);

        run(from, "record -o recording");
        run(to.write("theirs", from.read("recording")), "replay theirs");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_backup_restores_into_the_other_database_and_backs_up_to_the_same_bytes() {
    let server = Server::start();
    let [sqlite, postgres] = &twins(&server);
    complete(sqlite, "r", "ask");
    for words in ["env snapshot default base", "tenant create acme", "env list --tenant acme", "backup -o backup"] {
        run(sqlite, words);
    }
    let back = Project::new().on_sqlite();
    for (from, to) in [(sqlite, postgres), (postgres, &back)] {
        run(to, &format!("restore --resume {}", from.path("backup").display()));
        run(to, "backup -o backup");
        assert!(std::fs::read(from.path("backup")).unwrap() == std::fs::read(to.path("backup")).unwrap());
    }
    complete(postgres, "r", "answer");
}
