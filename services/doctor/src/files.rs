//! Every service's checks of the config and of the files beside it.

use guildhall_config::{Document, Home, catalogue};
use guildhall_report::{CONFIG_FILE, Finding, Severity};
use guildhall_router::lint;

use crate::{ApplicationCheck, HomeAccess, paths};

/// With partial access, this runs only the checks for which a missing file is no problem.
pub fn check(home: &Home, document: &Document, access: HomeAccess, applications: &[ApplicationCheck]) -> Vec<Finding> {
    let sees_all = access == HomeAccess::Whole;
    let mut findings = Vec::new();
    if sees_all {
        findings.extend(lint::lint(document, &lint::workflow_agents(home)));
        findings.extend(paths::check(home, document));
    }
    findings.extend(models(document));
    findings.extend(schedules_and_workflows(home, document));
    if sees_all {
        findings.extend(workspaces(home, document));
    }
    findings.extend(rubric(home));
    findings.extend(applications.iter().flat_map(|check| check(home, document)));
    findings
}

fn models(document: &Document) -> Vec<Finding> {
    let ending = lint::ending_models(document, catalogue::today());
    let unreadable = document.config.models.catalogue.problem();
    let unreadable =
        unreadable.map(|cause| Finding::warning("invalid-catalogue", cause, "run `guildhall models update`"));
    ending.into_iter().chain(unreadable).collect()
}

fn schedules_and_workflows(home: &Home, document: &Document) -> impl Iterator<Item = Finding> {
    guildhall_workflow::lint(home, document, document.env()).into_iter().map(|fault| match fault.file.as_str() {
        // A job that can't be scheduled does not keep the config from serving.
        CONFIG_FILE => Finding { severity: Severity::Warning, ..fault.error.into() },
        _ if fault.error.code == guildhall_workflow::UNUSED_FILE => {
            Finding { severity: Severity::Warning, ..fault.error.into() }.in_file(fault.file)
        }
        _ => Finding::from(fault.error).in_file(fault.file),
    })
}

fn workspaces(home: &Home, document: &Document) -> impl Iterator<Item = Finding> {
    guildhall_memory::check_files(home, document).into_iter().map(|problem| Finding {
        line: document.line_of(&problem.config_path).filter(|_| problem.file.is_none()),
        file: problem.file.map(|file| file.display().to_string()),
        ..Finding::warning(problem.code, problem.message, problem.fix).at(problem.config_path)
    })
}

fn rubric(home: &Home) -> Option<Finding> {
    let error = guildhall_scorer::geo::Rubric::of_home(home).err()?;
    Some(
        Finding::warning("invalid-rubric", error.to_string(), "correct the file, or remove it").in_file("rubric.json5"),
    )
}

#[cfg(test)]
mod tests {
    use guildhall_config::Env;

    use super::*;

    /// The config names files that an empty home lacks.
    const CONFIG: &str = "{
        agents: {
            defaults: { ruleFiles: ['RULES.md'], sharedFolders: { team: { path: 'workspaces/team' } } },
            list: [{ id: 'ada', skills: ['absent'] }],
        },
        tools: { mcp: { mail: { command: 'no-such-program' } } },
    }";

    fn codes(home: &Home, access: HomeAccess, applications: &[ApplicationCheck]) -> Vec<String> {
        let document = Document::parse(CONFIG, &Env::default()).unwrap();
        check(home, &document, access, applications).into_iter().map(|finding| finding.code).collect()
    }

    #[test]
    fn a_process_that_may_not_see_the_home_reports_no_file_as_missing() {
        let folder = tempfile::tempdir().unwrap();
        let whole = codes(&Home::new(folder.path()), HomeAccess::Whole, &[]);
        for code in ["volume", "missing-path", "prompt-file", "unknown-skill"] {
            assert!(whole.iter().any(|found| found == code), "{code} is not in {whole:?}");
        }
        for root in [folder.path().to_owned(), folder.path().join("not-mounted")] {
            assert_eq!(codes(&Home::new(root), HomeAccess::Partial, &[]), [""; 0]);
        }
    }

    #[test]
    fn it_still_checks_the_files_that_it_sees_and_runs_each_application_check() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("rubric.json5"), "{").unwrap();
        let application: ApplicationCheck = |_, _| vec![Finding::warning("own", "", "")];
        assert_eq!(codes(&Home::new(folder.path()), HomeAccess::Partial, &[application]), ["invalid-rubric", "own"]);
    }
}
