//! Function tables that take their names from the outline.

use serde_json::json;

use super::Project;
use crate::support::{assert_has, count, visible};

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_report_with_no_functions_or_anonymous_ones_gets_names_and_keeps_its_totals() {
    let project = Project::new().await;
    let ruby = project
        .write("cart.rb", "class Cart @1\n  def total @1\n    sum @4\n  end\n  def clear @1\n    wipe @0\n  end\nend");
    let records = "FN:1,(anonymous_0)\nFN:1,(anonymous_1)\nFNDA:2,(anonymous_0)\nFNDA:0,(anonymous_1)\nend_of";
    let script =
        project.write("menu.js", "const open = () => items.map((item) => item.id); @2").replace("end_of", records);
    let build = project.push(&(ruby + &script));
    assert_eq!(build["functions"], count(1, 2));

    let of_ruby = json!([{"name": "Cart.total", "line": 2, "hits": 4}, {"name": "Cart.clear", "line": 5, "hits": 0}]);
    assert_has(&project.repo.file(&build, "cart.rb").await["functions"], &of_ruby);
    let of_script = json!([{"name": "open", "symbol": "(anonymous_0)"}, {"name": "closure in open", "hits": 0}]);
    assert_has(&project.repo.file(&build, "menu.js").await["functions"], &of_script);
    for (path, name) in [("cart.rb", "Cart.clear"), ("menu.js", "closure in open")] {
        let page = visible(&project.app.page(&format!("/builds/{}/functions?filename={path}", build["id"])).await);
        assert!(page.contains(name), "{page}");
    }
}
