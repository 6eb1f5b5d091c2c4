//! The source's jobs, as it wrote them: in its shared database, or else in `cron/jobs.json`.

use serde_json::Value;

use super::convert::Note;
use super::database::Database;
use super::source::{Source, json_file};

const FILE: &str = "cron/jobs.json";

/// Each job, after the name that the report gives it.
pub fn read(source: &Source, not_carried: &mut Vec<Note>) -> Vec<(String, Value)> {
    let stored = source.database.as_ref().map(|database| in_database(source, database, not_carried));
    let (stored, file) = (stored.unwrap_or_default(), source.folder.join(FILE));
    if !file.is_file() {
        return stored;
    }
    if !stored.is_empty() {
        not_carried.push(Note::superseded(FILE));
        return stored;
    }
    let Some(Value::Array(jobs)) = json_file(&file).ok().and_then(|mut file| file.get_mut("jobs").map(Value::take))
    else {
        not_carried.push(Note::new(FILE, "its jobs are left out: it is not JSON of up to 1 MiB with a list `jobs`"));
        return Vec::new();
    };
    jobs.into_iter().enumerate().map(|(index, job)| (format!("{FILE}[{index}]"), job)).collect()
}

fn in_database(source: &Source, database: &Database, not_carried: &mut Vec<Note>) -> Vec<(String, Value)> {
    let query = ("cron_jobs", ["store_key", "updated_at", "job_id", "job_json"], "ORDER BY sort_order, job_id");
    let rows = database.texts(query, "jobs", not_carried);
    // The rows are filed under the path that `jobs.json` once had, and only one path is in use. If the folder has
    // moved, that is the one which was written last.
    let setting = ("config_machine_state", ["value_json"], "WHERE state_key = 'cron.store'");
    let stored = database.texts(setting, "settings", &mut Vec::new()).pop();
    let named = (source.config.get("cron").and_then(|cron| cron["store"].as_str()).map(str::to_owned))
        .or_else(|| serde_json::from_str(&stored?[0]).ok())
        .unwrap_or_else(|| source.folder.join(FILE).display().to_string());
    let likeliest = rows.iter().max_by_key(|[store, updated, ..]| {
        (store.ends_with(named.trim_start_matches('~')), updated.parse::<i64>().unwrap_or_default())
    });
    let mut jobs = Vec::new();
    for [store, _, id, text] in &rows {
        let job = serde_json::from_str::<Value>(text).ok().filter(Value::is_object);
        let path = format!("cron_jobs[{:?}]", job.as_ref().and_then(|job| job["name"].as_str()).unwrap_or(id));
        match job {
            _ if likeliest.is_some_and(|[in_use, ..]| in_use != store) => {
                not_carried.push(Note::new(path, format!("it is filed under {store:?}, which is no longer in use")));
            }
            Some(job) => jobs.push((path, job)),
            None => not_carried.push(Note::new(path, "its row is damaged")),
        }
    }
    jobs
}
