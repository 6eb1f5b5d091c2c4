//! A task's report, compared with its receipts and its files.

use guildhall_proto::scorer::{CheckClaimRequest, CheckClaimResponse, CheckResult, Difference};
use unicode_normalization::UnicodeNormalization;
use wildmatch::WildMatch;

use super::{difference, history};

/// What an agent writes in passing, and what arrives with messages. Nobody need report these.
const NOTES: [&str; 5] = ["memory", "MEMORY.md", "GROUP_MEMORY.md", "state.md", "attachments"];

/// A file, a folder with all beneath it, or a `*` pattern.
struct PathPattern<'a> {
    written: &'a str,
    name: String,
    wildcard: Option<WildMatch>,
}

impl<'a> PathPattern<'a> {
    fn all(patterns: &'a [String]) -> Vec<Self> {
        patterns.iter().map(|written| Self::new(written)).collect()
    }

    fn new(written: &'a str) -> Self {
        let name = composed(written.trim_end_matches('/'));
        Self { written, wildcard: name.contains('*').then(|| WildMatch::new(&name)), name }
    }

    fn covers(&self, path: &str) -> bool {
        let is_beneath = |rest: &str| rest.is_empty() || rest.starts_with('/') || self.name.is_empty();
        path.strip_prefix(&self.name).is_some_and(is_beneath)
            || self.wildcard.as_ref().is_some_and(|it| it.matches(path))
    }
}

/// A Korean name may be stored decomposed and typed composed.
fn composed(path: &str) -> String {
    path.nfc().collect()
}

fn is_in(patterns: &[PathPattern], path: &str) -> bool {
    patterns.iter().any(|pattern| pattern.covers(path))
}

pub fn judge(request: &CheckClaimRequest) -> CheckClaimResponse {
    let (required, forbidden) = (PathPattern::all(&request.must_change), PathPattern::all(&request.must_not_touch));
    let (others, notes) = (PathPattern::all(&request.changed_by_others), NOTES.map(PathPattern::new));
    // A claim names files. A folder or a pattern would report any change without naming it.
    let claimed: Vec<String> = request.claimed.iter().map(|path| composed(path)).collect();
    let written: Vec<String> = request.written.iter().map(|path| composed(path)).collect();
    let changed: Vec<(&str, String)> =
        request.changes.iter().map(|it| (it.path.as_str(), composed(&it.path))).collect();

    let is_named = |path: &String| claimed.contains(path) || is_in(&required, path);
    let is_own = |path: &String| match (written.contains(path), request.ran_commands) {
        (true, _) => is_named(path) || is_in(&forbidden, path) || !is_in(&notes, path),
        (false, true) => is_named(path) || !(is_in(&others, path) || is_in(&notes, path)),
        (false, false) => false,
    };
    // Builds leave ignored files everywhere, so one counts only if it is claimed, or was there and had to stay.
    let was_there = |shown: &str| request.changes.iter().any(|it| it.path == shown && !it.sha256_before.is_empty());
    let counts = |shown: &str, path: &String| {
        !request.ignored.iter().any(|ignored| ignored == shown)
            || claimed.contains(path)
            || is_in(&forbidden, path) && was_there(shown)
    };
    let own: Vec<&(&str, String)> =
        changed.iter().filter(|(shown, path)| is_own(path) && counts(shown, path)).collect();

    let mut differences = Vec::new();
    if !request.reported {
        differences.push(difference("no-report", "", "it ended with no report".to_owned()));
    }
    for pattern in required.iter().filter(|pattern| !own.iter().any(|(_, path)| pattern.covers(path))) {
        let message = format!("{path} had to change, and this task did not change it", path = pattern.written);
        differences.push(difference("required-not-changed", pattern.written, message));
    }
    for claim in claimed.iter().filter(|claim| !own.iter().any(|(_, path)| path == *claim)) {
        let message = match changed.iter().find(|(_, path)| PathPattern::new(claim).covers(path)) {
            None => format!("{path} is reported as changed, but it is as it was", path = claim),
            Some((_, path)) if path == claim => {
                format!("{path} is reported as changed, but no call of this task changed it", path = claim)
            }
            Some(_) => format!("{path} is reported as changed, but it is not a file: name each file", path = claim),
        };
        differences.push(difference("claimed-not-changed", claim, message));
    }
    for (shown, path) in &own {
        if is_in(&forbidden, path) {
            differences.push(difference(
                "forbidden-change",
                shown,
                format!("{path} was not to be touched, and it changed", path = shown),
            ));
        } else if request.reported && !claimed.contains(path) {
            differences.push(difference(
                "unreported-change",
                shown,
                format!("{path} changed, and is not reported", path = shown),
            ));
        }
    }
    let is_patch =
        |path: &str| [".patch", ".diff"].iter().any(|ending| path.ends_with(ending)) && !is_in(&required, path);
    if let Some((shown, _)) = own.first().filter(|_| own.iter().all(|(_, path)| is_patch(path))) {
        let message = format!("only {path} was written, and a patch that is not applied changes nothing", path = shown);
        differences.push(difference("only-a-patch", shown, message));
    }
    differences.extend(request.checks.iter().filter_map(failure));
    if request.has_partial_receipt && !forbidden.is_empty() {
        let message =
            "not every file could be looked at, so a file that had to stay the same may have changed".to_owned();
        differences.push(difference("not-checked", "", message));
    }
    let own_paths: Vec<String> = own.iter().map(|(shown, _)| (*shown).to_owned()).collect();
    differences.extend(request.history.iter().flat_map(|facts| history::judge(facts, &own_paths)));
    CheckClaimResponse { differences, own_paths }
}

fn failure(CheckResult { command, exit_code, output }: &CheckResult) -> Option<Difference> {
    let how = match exit_code {
        Some(0) => return None,
        Some(code) => format!("the check `{command}` exited with {code}"),
        None => format!("the check `{command}` did not run to its end"),
    };
    Some(difference("check-failed", command, format!("{how}:\n{output}")))
}

#[cfg(test)]
mod tests {
    use guildhall_proto::common::FileChange;

    use super::*;

    fn paths(list: &str) -> Vec<String> {
        list.split_whitespace().map(str::to_owned).collect()
    }

    /// A doer that reports `claimed`, and whose file tools changed `changed`.
    fn doer(claimed: &str, changed: &str) -> CheckClaimRequest {
        let changes = paths(changed).into_iter().map(|path| FileChange { path, ..FileChange::default() }).collect();
        CheckClaimRequest {
            reported: true,
            claimed: paths(claimed),
            changes,
            written: paths(changed),
            ..Default::default()
        }
    }

    fn found(request: &CheckClaimRequest) -> Vec<String> {
        judge(request).differences.iter().map(|it| format!("{} {}", it.code, it.subject)).collect()
    }

    #[test]
    fn a_true_report_has_no_differences() {
        let request = CheckClaimRequest {
            must_change: paths("src/ *.yml"),
            ..doer("src/a.rs ci.yml", "src/a.rs ci.yml state.md")
        };
        assert_eq!(judge(&request), CheckClaimResponse { differences: vec![], own_paths: paths("src/a.rs ci.yml") });
    }

    #[test]
    fn writing_only_a_patch_is_no_change() {
        assert_eq!(found(&doer("diff.patch", "diff.patch")), ["only-a-patch diff.patch"]);
        let request = CheckClaimRequest { must_change: paths("ci.yml"), ..doer("ci.yml", "diff.patch") };
        let expected = [
            "required-not-changed ci.yml",
            "claimed-not-changed ci.yml",
            "unreported-change diff.patch",
            "only-a-patch diff.patch",
        ];
        assert_eq!(found(&request), expected);
        assert!(
            found(&CheckClaimRequest { must_change: paths("fix.patch"), ..doer("fix.patch", "fix.patch") }).is_empty()
        );
    }

    #[test]
    fn a_write_that_was_undone_or_another_s_change_does_not_count() {
        assert_eq!(found(&CheckClaimRequest { written: paths("a"), ..doer("a", "") }), ["claimed-not-changed a"]);
        assert_eq!(found(&CheckClaimRequest { written: vec![], ..doer("a", "a b") }), ["claimed-not-changed a"]);
    }

    #[test]
    fn what_a_command_changed_must_be_reported_unless_someone_else_was_working_on_it() {
        let by_command = CheckClaimRequest { written: vec![], ran_commands: true, ..doer("a", "a b docs/c") };
        assert_eq!(
            found(&CheckClaimRequest { changed_by_others: paths("docs"), ..by_command }),
            ["unreported-change b"]
        );
    }

    #[test]
    fn claiming_a_folder_reports_nothing_in_it() {
        assert_eq!(found(&doer("src", "src/a.rs")), ["claimed-not-changed src", "unreported-change src/a.rs"]);
    }

    #[test]
    fn a_forbidden_change_stands_even_when_it_is_reported() {
        let request = CheckClaimRequest { must_not_touch: paths("test"), ..doer("test/a tests.rs", "test/a tests.rs") };
        assert_eq!(found(&request), ["forbidden-change test/a"]);
    }

    #[test]
    fn a_receipt_that_did_not_see_everything_can_not_clear_a_forbidden_path() {
        let request = CheckClaimRequest { has_partial_receipt: true, ..doer("a", "a") };
        assert!(found(&request).is_empty());
        assert_eq!(found(&CheckClaimRequest { must_not_touch: paths("data"), ..request }), ["not-checked "]);
    }

    #[test]
    fn a_name_matches_in_either_unicode_form() {
        assert!(found(&doer("회의록.md", &"회의록.md".nfd().collect::<String>())).is_empty());
    }

    #[test]
    fn no_report_a_failing_check_and_one_that_never_ran_are_differences() {
        let check =
            |command: &str, exit_code| CheckResult { command: command.into(), exit_code, output: String::new() };
        let checks = vec![check("true", Some(0)), check("false", Some(1)), check("denied", None)];
        let request = CheckClaimRequest { reported: false, checks, ..doer("", "") };
        assert_eq!(found(&request), ["no-report ", "check-failed false", "check-failed denied"]);
    }
}
