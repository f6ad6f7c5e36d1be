"""The Power tab, by clicks."""

from window_driver import cells

from gemv_desktop.demo.dataset import SUBJECT
from gemv_desktop.project.plans import load_rules
from gemv_desktop.workflow.steps import Step


def open_power(driver):
    page = driver.go(Step.SCAN)
    driver.tab(page.tabs, "Power")
    driver.settle()
    return page.power


def test_power_is_estimated_and_shown_again_on_reopening(launch, written):
    driver = launch(written)
    panel = open_power(driver)
    assert not panel.plot.isVisible()
    panel.share.setValue(30)
    driver.click("Estimate power")
    driver.settle()
    assert not driver.problem
    advice = panel.advice.text()
    assert "30% of the predicted drive" in advice and "optimistic" in panel.caution.text()
    assert load_rules(written, SUBJECT).effect_share == 0.3
    assert cells(panel.targets, 0) == panel.study.targets and panel.plot.isVisible()
    driver.row(panel.targets, 2)
    selected = panel.plot.item.listDataItems()[-1]
    assert selected.yData.tolist() == [100 * chances[2] for chances in panel.study.target_chances]
    driver.close()

    panel = open_power(launch(written))
    assert (panel.advice.text(), panel.share.value()) == (advice, 30)
