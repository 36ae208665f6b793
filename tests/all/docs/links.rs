use super::{Page, files, pages, root};

fn targets(page: &Page) -> Vec<String> {
    let outside_code: String = page.prose.split('`').step_by(2).collect();
    let all = outside_code.split("](").skip(1).filter_map(|rest| rest.split(')').next());
    all.filter(|target| !target.contains("://")).map(String::from).collect()
}

/// As GitHub makes them from headings.
fn anchors(page: &Page) -> Vec<String> {
    let headings = page.prose.lines().filter(|line| line.starts_with('#'));
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), "")
    };
    headings.map(anchor).collect()
}

fn resolves(page: &Page, target: &str) -> bool {
    let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
    let path = if file.is_empty() { page.path.clone() } else { page.path.parent().unwrap().join(file) };
    path.exists() && (anchor.is_empty() || anchors(&Page::read(path)).iter().any(|it| it == anchor))
}

#[test]
fn every_relative_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in pages() {
        let lost = targets(&page).into_iter().filter(|target| !resolves(&page, target));
        broken.extend(lost.map(|target| format!("{}: {target}", page.path.display())));
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_leads_to_every_page() {
    let linked = targets(&Page::read(root().join("README.md")));
    let linked: Vec<_> = linked.iter().filter_map(|target| Some(root().join(target.split('#').next()?))).collect();
    let mut unlisted = files(&root().join("docs"), "md");
    unlisted.retain(|page| !linked.contains(page));
    assert!(unlisted.is_empty(), "add these to the table in README.md: {unlisted:#?}");
}

#[test]
fn every_page_that_a_message_or_a_comment_names_exists() {
    let mut missing = Vec::new();
    for source in [files(&root().join("host"), "rs"), files(&root().join("wit"), "wit")].concat() {
        let text = std::fs::read_to_string(&source).unwrap();
        let words = text.split(|letter: char| !letter.is_alphanumeric() && !"/-.".contains(letter));
        let named = words.map(|word| word.trim_end_matches('.'));
        let lost = named.filter(|it| it.starts_with("docs/") && it.ends_with(".md") && !root().join(it).exists());
        missing.extend(lost.map(|page| format!("{}: {page}", source.display())));
    }
    assert!(missing.is_empty(), "{missing:#?}");
}
