//! What no page may have, in either theme and at either width.

use std::sync::LazyLock;

use serde_json::json;

use super::driver::Browser;

const LOOKS: [(&str, u32); 3] = [("light", 390), ("dark", 1280), ("light", 1280)];

static AXE: LazyLock<String> = LazyLock::new(|| {
    let path = std::env::var("COVERLINE_TEST_AXE").expect("COVERLINE_TEST_AXE is not set: see scripts/test-tools");
    std::fs::read_to_string(path).unwrap()
});

const FIND_FAULTS: &str = "
    const { scrollWidth, clientWidth } = document.documentElement;
    const sideways = scrollWidth > clientWidth ? [`it is ${scrollWidth} px wide, and scrolls sideways`] : [];
    const isGrave = (violation) => ['serious', 'critical'].includes(violation.impact);
    const describe = ({ id, nodes: [first] }) => `${id}: ${first.html} ${first.failureSummary}`;
    return axe.run({ resultTypes: ['violations'], preload: false })
        .then(({ violations }) => [...sideways, ...violations.filter(isGrave).map(describe)]);";

impl Browser {
    pub async fn look(&self, theme: &str, width: u32) {
        let features = json!([{"name": "prefers-color-scheme", "value": theme}]);
        self.devtools("Emulation.setEmulatedMedia", json!({"features": features})).await;
        let screen = json!({"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": false});
        self.devtools("Emulation.setDeviceMetricsOverride", screen).await;
    }

    /// Of the page as it is now: grave findings of axe-core, sideways scrolling, and anything new in the console.
    pub async fn faults(&self) -> Vec<String> {
        let address = self.run("return location.pathname + location.search").await;
        self.run(&AXE).await;
        let mut faults = Vec::new();
        for (theme, width) in LOOKS {
            self.look(theme, width).await;
            let found: Vec<String> = serde_json::from_value(self.run(FIND_FAULTS).await).unwrap();
            faults.extend(found.iter().map(|fault| format!("{address}, {theme} at {width} px: {fault}")));
        }
        faults.extend(self.console().await.iter().map(|message| format!("{address}: {message}")));
        faults
    }

    pub async fn assert_faultless(&self) {
        let faults = self.faults().await;
        assert!(faults.is_empty(), "{}", faults.join("\n\n"));
    }
}
