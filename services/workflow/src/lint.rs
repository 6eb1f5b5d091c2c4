//! What is wrong with the schedules, the webhooks, the stop gates and the workflow files. It needs no server and writes nothing.

use guildhall_config::{Config, ConfigError, Document, EXAMPLE_PLATFORM, Env, Home};

use crate::{schedules, tasks, webhooks, workflows};

/// The code of the one fault that keeps nothing from running.
pub const UNUSED_FILE: &str = "unused-workflow-file";

/// One fault, in one file.
#[derive(Debug, Clone)]
pub struct Fault {
    /// `guildhall.json5`, or a path such as `workflows/brief.json5`.
    pub file: String,
    pub error: ConfigError,
}

pub fn lint(home: &Home, document: &Document, env: &Env) -> Vec<Fault> {
    let in_config = schedules::declared_jobs(&document.config).into_iter().filter_map(|declared| declared.fault);
    let sources = workflows::read_folder(home);
    let checked = sources.iter().flatten().map(|source| (source.name.clone(), source.checked(&document.config, env)));
    let checked: Vec<_> = checked.collect();
    let with_webhook =
        checked.iter().filter(|(_, file)| file.as_ref().is_ok_and(|it| it.parsed.value.webhook.is_some()));
    let with_webhook: Vec<String> = with_webhook.map(|(name, _)| name.clone()).collect();
    let mut faults: Vec<Fault> = in_config
        .chain(webhooks::faults(&document.config, &with_webhook))
        .chain(results_for_nobody(&document.config))
        .chain(tasks::unmeetable_gates(&document.config.tasks))
        .map(|error| ConfigError { line: document.line_of(&error.config_path), ..error })
        .map(|error| Fault { file: "guildhall.json5".to_owned(), error })
        .collect();
    faults.extend(sources.err().map(|error| Fault { file: workflows::FOLDER.to_owned(), error }));
    for (name, file) in checked {
        faults.extend(file.err().into_iter().flatten().map(|error| Fault { file: workflows::file_name(&name), error }));
    }
    for file in workflows::unused(home, env).unwrap_or_default() {
        let fix = "a workflow's file is workflows/NAME.json5, a case is in workflows/NAME/cases/, and a script or a template \
                   is named by a step; make it one of those, or move it out";
        faults.push(Fault { error: ConfigError::new(UNUSED_FILE, format!("nothing loads {file}"), fix), file });
    }
    faults
}

/// Such a job runs and is paid for, and then its delivery fails.
fn results_for_nobody(config: &Config) -> Option<ConfigError> {
    let declared = schedules::declared_jobs(config).into_iter();
    let jobs: Vec<String> = declared.filter(|it| it.goes_to_owners() && !it.job.disabled).map(|it| it.job.id).collect();
    let message = format!("the results of {} go to the owners, and there are none", jobs.join(", "));
    let fix = format!(
        "run `guildhall setup`, or add yourself to owners, such as \"{EXAMPLE_PLATFORM}:42\"; or deliver them elsewhere"
    );
    (config.owners.is_empty() && !jobs.is_empty()).then(|| ConfigError::new("no-owner", message, fix).at("owners"))
}
