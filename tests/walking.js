/** What `walking.py` runs in the page: it finds the controls, and describes what is shown. */
({
  // Other methods, Suspects and the audit's tests would run slow fits or the model.
  choices: ["craft", "ice", "pursuit"],
  avoided:
    "dfn, :disabled, [download], [data-reload], [data-starts], .surf-play, [value=tests], [value=audit], [name=compute]",

  /** Returns the controls that are in sight, in one list for each kind, such as the thumbnails. */
  kinds() {
    const all = document.querySelectorAll(".surf-page :is(a, button, input, select, summary, [tabindex])");
    const usable = [...all].filter(
      (each) => each.checkVisibility({ visibilityProperty: true }) && !each.matches(this.avoided),
    );
    return Object.values(Object.groupBy(usable, (each) => [each.tagName, each.classList[0], each.name]));
  },

  /** Scrolls to the control that two numbers from 0 to 1 choose, and describes it. */
  choose(kind, member) {
    const pick = (list, share) => list[Math.floor(share * list.length)];
    const control = (this.chosen = pick(pick(this.kinds(), kind), member));
    control.scrollIntoView({ block: "center" });
    const { x, y, width, height } = control.getClientRects()[0];
    const isMethod = ["method", "compare", "against"].includes(control.name);
    const options = [...(control.options ?? [])]
      .map((option) => option.value)
      .filter((value) => (isMethod ? this.choices.includes(value) : value !== "suspects"));
    const label = `${control.tagName} ${control.ariaLabel ?? control.name ?? ""} ${control.textContent.slice(0, 30)}`;
    return { label, type: control.type, options, x, y, width, height };
  },

  /** Returns the page's keys, or none while a field or a menu would take them for itself. */
  keys() {
    if (document.activeElement.matches("input, select:not([data-action])")) return [];
    return [...document.querySelectorAll("[data-key]")].map((each) => each.dataset.key);
  },

  isAt(x, y) {
    return this.chosen.contains(document.elementFromPoint(x, y));
  },

  /** Returns whether the page has its answer, and waits for no background work. */
  isSettled() {
    const view = document.querySelector(".surf-view:not([aria-busy])");
    const isRunning = document.querySelector("[data-test-script-state=running]");
    return Boolean(view?.querySelector(".surf-page") && !view.querySelector("progress") && !isRunning);
  },

  /** Returns a line for each node of the page, or of a fragment as a first visit would show it. */
  lines(html) {
    const template = Object.assign(document.createElement("template"), { innerHTML: html ?? "" });
    const lines = [];
    const describe = (node) => {
      if (!(node instanceof Element)) return node.textContent.trim() && lines.push(node.textContent);
      // Left out: hints for prefetching, what the visitor has unfolded, and Plotly's own marks.
      const isChart = node.matches("[data-figure]");
      const ignored = ["data-next", "data-again", "data-version", "open", "style", isChart && "class"];
      const names = node.getAttributeNames().filter((name) => !ignored.includes(name));
      const isFlag = (name) => ["checked", "disabled"].includes(name);
      const facts = names.sort().map((name) => (isFlag(name) ? name : `${name}=${node.getAttribute(name)}`));
      for (const name of node.style ?? []) {
        if (!/^--(plot-|zoom$)/.test(name)) facts.push(`${name}:${node.style.getPropertyValue(name)}`);
      }
      if (node.matches("[data-value]")) facts.push(`shows ${html ? node.dataset.value : node.value}`);
      if (node.checked) facts.push("is ticked");
      lines.push(`<${node.tagName} ${facts.join(" ")}>`);
      if (!isChart) node.childNodes.forEach(describe);
    };
    describe((html ? template.content : document).querySelector(".surf-page"));
    return lines;
  },

  /** Returns the lines of what the server draws for this address, with nothing kept or morphed. */
  async freshLines() {
    const name = location.pathname.slice(1).replace(/^(guess)?$/, "home");
    const headers = { "Content-Type": "application/json" };
    const request = { method: "POST", headers, body: '{"visitor": "fresh"}' };
    const response = await fetch(`surf/view/${name}${location.search}`, request);
    return this.lines((await response.json()).html);
  },
})
