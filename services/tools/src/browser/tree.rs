//! A page's accessibility tree as indented lines, with a reference on all that can be acted on.

use std::collections::HashMap;

use serde_json::Value;

/// Roles that only group or lay out. What is in them is shown in their place.
const UNNAMED: [&str; 9] = [
    "none",
    "generic",
    "paragraph",
    "LabelText",
    "MenuListPopup",
    "LayoutTable",
    "LayoutTableRow",
    "LayoutTableCell",
    "RootWebArea",
];
const LEFT_OUT: [&str; 3] = ["InlineTextBox", "LineBreak", "ListMarker"];
const STATES: [&str; 7] = ["level", "checked", "pressed", "selected", "expanded", "disabled", "url"];
const MAX_DEPTH: usize = 12;

/// `refer` gives the reference of an element, by Chromium's id for it and its description.
pub fn render(nodes: &[Value], mut refer: impl FnMut(u64, &str) -> String) -> String {
    let mut by_id: HashMap<&str, &Value> = nodes.iter().filter_map(|it| Some((it["nodeId"].as_str()?, it))).collect();
    let (mut lines, mut left) = (String::new(), Vec::from_iter(nodes.first().map(|root| (root, 0, ""))));
    while let Some((node, depth, said_above)) = left.pop() {
        let text = |field: &str| node[field]["value"].as_str().unwrap_or_default().trim();
        let property = |name: &str| {
            let found = node["properties"].as_array().into_iter().flatten().find(|it| it["name"] == name);
            found.map(|it| &it["value"]["value"]).filter(|value| **value != false && **value != "false")
        };
        let (role, name, value) = (text("role"), text("name"), text("value"));
        let can_act = property("focusable").is_some() && !matches!(role, "RootWebArea" | "option");
        let is_shown = match role {
            _ if LEFT_OUT.contains(&role) => continue,
            _ if node["ignored"] == true => false,
            "StaticText" => !said_above.contains(name),
            _ => can_act || !UNNAMED.contains(&role),
        };
        if is_shown {
            let mut line = match (role, name) {
                ("StaticText", _) => format!("{name:?}"),
                (_, "") => role.to_owned(),
                _ => format!("{role} {name:?}"),
            };
            let reference = node["backendDOMNodeId"].as_u64().filter(|_| can_act).map(|id| refer(id, &line));
            line.extend(reference.map(|reference| format!(" [ref={reference}]")));
            line.extend((!value.is_empty()).then(|| format!(" value={value:?}")));
            line.extend(STATES.iter().filter_map(|state| match property(state)? {
                Value::String(url) if *state == "url" => {
                    (role == "link" && url.starts_with("http")).then(|| format!(" {url}"))
                }
                Value::Number(level) => (role == "heading").then(|| format!(" level={level}")),
                _ => Some(format!(" {state}")),
            }));
            lines += &format!("{}- {line}\n", "  ".repeat(depth.min(MAX_DEPTH)));
        }
        let said = if is_shown { if value.is_empty() { name } else { value } } else { said_above };
        // Each node is taken once, so no tree can keep this going.
        let children =
            node["childIds"].as_array().into_iter().flatten().rev().filter_map(|id| by_id.remove(id.as_str()?));
        left.extend(children.map(|child| (child, depth + usize::from(is_shown), said)));
    }
    lines
}
