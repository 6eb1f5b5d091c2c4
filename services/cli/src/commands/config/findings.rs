//! How findings and differences are printed.

use guildhall_proto::router::{ConfigDifference, ConfigFinding};
use guildhall_report::Finding;
use serde_json::{Value, json};

use crate::output;

pub fn finding_json(finding: &ConfigFinding) -> Value {
    let ConfigFinding { code, severity, message, config_path, line, fix, .. } = finding;
    let line = (*line > 0).then_some(line);
    json!({ "code": code, "severity": severity, "message": message, "configPath": config_path, "line": line, "fix": fix })
}

pub fn findings_text(findings: &[impl Clone + Into<Finding>]) -> String {
    findings.iter().map(|finding| finding.clone().into().plain()).collect::<Vec<_>>().join("\n\n")
}

pub fn difference_json(difference: &ConfigDifference) -> Value {
    let routes =
        difference.routes.iter().map(|it| json!({ "message": it.message, "before": it.before, "after": it.after }));
    let permissions =
        difference.permissions.iter().map(|it| json!({ "subject": it.subject, "gained": it.gained, "lost": it.lost }));
    json!({
        "diff": difference.diff,
        "routes": routes.collect::<Value>(),
        "moreRoutes": difference.more_routes,
        "permissions": permissions.collect::<Value>(),
    })
}

pub fn difference_text(difference: &ConfigDifference) -> String {
    if difference.diff.is_empty() {
        return String::new();
    }
    let mut parts = vec![difference.diff.trim_end().to_owned()];
    if !difference.routes.is_empty() {
        let rows = difference.routes.iter().map(|route| [&route.message, &route.before, &route.after]);
        parts.push(format!("Routes that move:\n{}", output::table(&["MESSAGE", "BEFORE", "AFTER"], rows)));
    }
    if difference.more_routes > 0 {
        parts.push(format!("and those of {} more places", difference.more_routes));
    }
    if !difference.permissions.is_empty() {
        let rows =
            difference.permissions.iter().map(|it| [it.subject.clone(), it.gained.join(", "), it.lost.join(", ")]);
        parts.push(format!("Permissions that move:\n{}", output::table(&["WHO", "GAINS", "LOSES"], rows)));
    }
    parts.join("\n\n")
}
