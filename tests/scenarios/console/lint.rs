//! The console shows what `guildhall doctor` finds.

use guildhall_tests::{Stack, Value, json};

use super::Visitor;

/// A finding's code, severity, message and fix, as a person reads them.
type Finding = [String; 4];

/// A team with a fault for each kind of check.
async fn faulty_team(is_split: bool) -> Stack {
    let config = json!({
        "agents": { "list": [{ "id": "ada", "default": true }, { "id": "unused" }] },
        "skills": { "load": { "extraDirs": ["no-such-folder"] } },
        "guild": { "herald": "ada" },
    });
    let team = Stack::with(config)
        .file("workflows/brief.json5", r#"{steps: [{id: "check", code: "validat"}]}"#)
        .file("workspaces/ada/skills/greeting/SKILL.md", "---\nmetadata: [\n---\nSay hello.\n");
    let stack = if is_split { team.split() } else { team }.start().await;
    stack.write("rubric.json5", "{nonsense: 1}");
    stack.write("wording.json5", "{");
    stack
}

async fn of_cli(stack: &Stack, arguments: &[&str]) -> Vec<Finding> {
    let report = stack.cli(&[&["doctor", "--json"], arguments].concat()).await.json();
    let read =
        |finding: &Value| ["code", "severity", "message", "fix"].map(|key| words(finding[key].as_str().unwrap()));
    report["findings"].as_array().unwrap().iter().map(read).collect()
}

fn of_page(page: &str) -> Vec<Finding> {
    let read = |item: &str| {
        let between = |start: &str, end: &str| {
            let markup = item.split_once(start).map_or("", |(_, rest)| rest.split_once(end).unwrap().0);
            words(&text_of(markup.split("<small>").next().unwrap()))
        };
        let (code, severity) = (between("<h3>", "<span"), between("\">", "</span>"));
        [code, severity, between("</h3><div>", "</div>"), between("<strong>Fix</strong>", "</div>")]
    };
    page.split("<article class=\"item\">").skip(1).map(read).collect()
}

fn text_of(markup: &str) -> String {
    let text: String = markup.split('<').map(|part| part.split_once('>').map_or(part, |(_, text)| text)).collect();
    ['"', '\'', '<', '>', '&'].iter().fold(text, |text, &it| text.replace(&format!("&#{};", it as u8), &it.to_string()))
}

/// The console shows as code what stands between backticks.
fn words(text: &str) -> String {
    text.replace('`', "").trim().to_owned()
}

#[tokio::test]
async fn the_console_shows_exactly_what_doctor_finds() {
    let stack = faulty_team(false).await;
    let operator = Visitor::operator(&stack).await;
    let (page, expected) = (operator.page("/routes").await, of_cli(&stack, &["--lint"]).await);
    assert_eq!(of_page(&page), expected);
    for place in ["workflows/brief.json5:1", "SKILL.md", "skills.load.extraDirs[0]", "rubric.json5", "wording.json5"] {
        assert!(page.contains(place), "{place} in {expected:#?}");
    }

    let diagnosis = operator.post("/routes/doctor", &[]).await.text().await.unwrap();
    assert_eq!(of_page(&diagnosis), of_cli(&stack, &[]).await);
    assert!(diagnosis.contains("Checks that passed"), "{diagnosis}");

    stack.write("guildhall.json5", "{agents: {lisst: []}}");
    let refused = operator.page_with("/routes", "The previous version is still in use.").await;
    assert_eq!(of_page(&refused), of_cli(&stack, &["--lint"]).await);
    assert!(refused.contains("lisst"));
}

#[tokio::test]
async fn a_gateway_that_runs_apart_says_what_it_could_not_check() {
    let stack = faulty_team(true).await;
    let operator = Visitor::operator(&stack).await;
    let mut expected = of_cli(&stack, &["--lint"]).await;
    let page = operator.page_with("/routes", "brief.json5").await;
    assert!(page.contains("so they were not checked") && page.contains("rubric.json5"), "{page}");
    for finding in of_page(&page) {
        let at = expected.iter().position(|it| *it == finding);
        expected.remove(at.unwrap_or_else(|| panic!("{finding:?} is not in {expected:#?}")));
    }
}
