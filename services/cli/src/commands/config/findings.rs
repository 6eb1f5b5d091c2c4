//! How findings and differences are printed.

use guildhall_proto::router::ConfigDifference;
use guildhall_report::Finding;

use crate::json::shapes;
use crate::output;

shapes! {
    pub fn finding_json(router::ConfigFinding) { code, severity, message, config_path, line or null, fix }
    pub fn difference_json(router::ConfigDifference) {
        diff, routes { message, before, after }, more_routes, permissions { subject, gained, lost },
    }
}

pub fn findings_text(findings: &[impl Clone + Into<Finding>]) -> String {
    findings.iter().map(|finding| finding.clone().into().plain()).collect::<Vec<_>>().join("\n\n")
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
