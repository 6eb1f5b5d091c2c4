//! Binding tiers and session keys, against a table of 400 messages under 20 configs.

use guildhall_tests::{Site, Value, json};

#[tokio::test]
async fn every_case_gets_its_agent_and_session_key() {
    let accounts = json!({ "default": {}, "alpha": {}, "beta": {} });
    let open = json!({ "groupPolicy": "open", "dmPolicy": "open", "allowFrom": ["*"], "accounts": accounts });
    let mut checked = 0;
    for line in include_str!("../../data/routing.jsonl").lines() {
        let mut table: Value = serde_json::from_str(line).unwrap();
        table["config"]["channels"] = json!({ "discord": open, "telegram": open, "slack": open });
        let site = Site::new();
        site.write("guildhall.json5", table["config"].to_string());
        let cases = table["cases"].as_array().unwrap();
        let events: String = cases.iter().map(|case| format!("{}\n", case["event"])).collect();
        let decisions = site.cli_with_input(&["explain", "--events", "-", "--json"], events).await.ok().json_lines();
        assert_eq!(decisions.len(), cases.len());
        for (case, decision) in cases.iter().zip(decisions) {
            assert_eq!((&decision["agent"], &decision["sessionKey"]), (&case["agent"], &case["sessionKey"]), "{case}");
            let binding = decision["steps"].as_array().unwrap().iter().find(|step| step["rule"] == "binding").unwrap();
            let is_default = binding["configPath"].as_str().unwrap().starts_with("agents.list");
            assert_eq!(is_default, case["matchedBy"] == "default", "{case}");
            checked += 1;
        }
    }
    assert_eq!(checked, 400);
}
