//! A long history with all that real ones have, as input to `git fast-import`.

use fastrand::Rng;

/// The time of the first commit. Two commits share each second after it.
pub const START: usize = 1_700_000_000;

/// As fast-import quotes them. The last is not UTF-8.
const ODD_PATHS: [&str; 7] = [
    "with space/a file.txt",
    "caf\u{e9}/\u{65e5}\u{672c}\u{8a9e}.md",
    "-dash",
    "\"tab\\tand \\\"quote\\\"\"",
    "\"line\\nbreak\"",
    "a.b/.hidden",
    "\"latin\\351\"",
];

/// `main` has `commits` commits of its own. Each tenth merges a commit of `side`, and each hundredth is tagged.
pub fn generate(commits: usize) -> Vec<u8> {
    let (mut rng, mut script) = (Rng::with_seed(1), Vec::new());
    let mut files = vec![String::new(); 60];
    for number in 1..=commits {
        let who = format!("Ad\u{e5} {} <ada@example.com> {} -0330", number % 3, START + number / 2);
        let (index, side) = (rng.usize(..files.len()), commits + number);
        let is_a_merge = number % 10 == 0;
        if is_a_merge {
            say(&mut script, format!("commit refs/heads/side\nmark :{side}\ncommitter {who}"), "On the side");
            say(&mut script, format!("from :{}\nM 644 inline side.txt", number - 3), number.to_string());
        }
        say(
            &mut script,
            format!("commit refs/heads/main\nmark :{number}\ncommitter {who}"),
            format!("Change {number}\n\nWhy.\n"),
        );
        if is_a_merge {
            say(&mut script, format!("merge :{side}\nM 644 inline side.txt"), number.to_string());
        }
        files[index] += &format!("line {number} says {:032x}\n", rng.u128(..));
        say(&mut script, format!("M 644 inline src/part{}/file{index}.rs", index % 6), &files[index]);
        match number % 25 {
            1 => say(&mut script, "M 644 inline assets/image.bin", (0..20_000).map(|_| rng.u8(..)).collect::<Vec<_>>()),
            2 => say(&mut script, "M 755 inline bin/run", format!("#!/bin/sh\necho {number}\n")),
            3 => say(&mut script, "M 120000 inline latest", format!("src/part{}", number % 6)),
            4 => say(&mut script, format!("M 644 inline {}", ODD_PATHS[number / 25 % ODD_PATHS.len()]), ""),
            5 => script.extend(format!("M 160000 {number:040} vendor/library\n").bytes()),
            6 => script.extend(format!("R bin/run bin/run-{number}\n").bytes()),
            7 => script.extend(format!("D bin/run-{}\n", number - 1).bytes()),
            _ => {}
        }
        if number % 100 == 0 {
            say(&mut script, format!("tag v{}\nfrom :{number}\ntagger {who}", number / 100), "A release\n");
            script.extend(format!("reset refs/tags/light-{number}\nfrom :{}\n\n", number - 1).bytes());
        }
    }
    script
}

fn say(script: &mut Vec<u8>, command: impl AsRef<str>, data: impl AsRef<[u8]>) {
    script.extend(format!("{}\ndata {}\n", command.as_ref(), data.as_ref().len()).bytes());
    script.extend(data.as_ref());
    script.push(b'\n');
}
