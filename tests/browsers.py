"""Headless browsers for the tests of the pages."""

import os
import shutil

import pytest
from selenium import webdriver

DESKTOP, PHONE = {"width": 1100, "height": 700}, {"width": 360, "height": 640}


def chromium():
    driver, binary = shutil.which("chromedriver"), shutil.which("chromium")
    if not (driver and binary):
        assert not os.environ.get("CI"), "CI must test the pages in a browser"
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = binary
    flags = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking"]
    flags += ["disable-component-update", "disable-sync", "disable-dev-shm-usage"]
    for flag in flags + ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


def firefox():
    driver, binary = shutil.which("geckodriver"), shutil.which("firefox-esr") or shutil.which("firefox")
    if not (driver and binary):
        pytest.skip("needs firefox and geckodriver")
    options = webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = binary, True
    options.add_argument("-headless")
    return webdriver.Firefox(options, webdriver.FirefoxService(driver))


BROWSERS = {"chromium": chromium, "firefox": firefox}
# A test with this mark runs in each browser, and any other in Chromium.
in_each_browser = pytest.mark.parametrize("browser", BROWSERS, indirect=True)


def resize(browser, size):
    """The page's own size. No browser's window gets as narrow as a phone."""
    if browser.name == "firefox":
        browser.browsing_context.set_viewport(context=browser.current_window_handle, viewport=size)
    else:
        metrics = size | {"deviceScaleFactor": 1, "mobile": size == PHONE}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)


def script_errors(browser):
    """Those since the last call. Only Chromium's driver keeps them."""
    return [] if browser.name == "firefox" else browser.get_log("browser")


def boxes(browser, selector):
    code = "return Array.from(document.querySelectorAll(arguments[0]), e => e.getBoundingClientRect().toJSON())"
    return browser.execute_script(code, selector)


def in_sight(browser, selector):
    """Whether there are such elements, and the window shows all of them whole."""
    width, height = browser.execute_script("return [document.documentElement.clientWidth, innerHeight]")
    inside = [
        box["height"] > 0 and min(box["left"], box["top"], width - box["right"], height - box["bottom"]) > -1
        for box in boxes(browser, selector)
    ]
    return bool(inside) and all(inside)


def overflows(browser):
    return browser.execute_script("const e = document.documentElement; return e.scrollWidth > e.clientWidth")
