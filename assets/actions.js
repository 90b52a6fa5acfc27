// Runs once in each HTML panel; Gradio supplies `element` and `trigger`.

element.addEventListener("click", (event) => {
  const button = event.target.closest("[data-action]");
  if (!button) return;
  trigger("click", { action: button.dataset.action, value: button.dataset.value });
  if (button.dataset.action === "open") document.querySelector("#title").scrollIntoView();
});

// On the region picker a click sends a point and a drag sends a box, in percent of the photo.
element.addEventListener("pointerdown", (down) => {
  const frame = down.target.closest("[data-picker]");
  if (!frame || down.button) return;
  const bounds = frame.getBoundingClientRect();
  const percent = (offset, length) => Math.min(100, Math.max(0, (100 * offset) / length));
  const at = (event) => [
    percent(event.clientX - bounds.left, bounds.width),
    percent(event.clientY - bounds.top, bounds.height),
  ];
  const boxTo = (event) => {
    const [[x0, y0], [x1, y1]] = [at(down), at(event)];
    return [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)];
  };
  const band = frame.appendChild(document.createElement("span"));
  frame.setPointerCapture(down.pointerId);
  frame.onpointermove = (move) => {
    const [left, top, right, bottom] = boxTo(move);
    band.className = "box picked";
    band.style.inset = `${top}% ${100 - right}% ${100 - bottom}% ${left}%`;
  };
  frame.onlostpointercapture = () => {
    band.remove();
    frame.onpointermove = frame.onpointerup = null;
  };
  frame.onpointerup = (up) => {
    const dragged = Math.hypot(up.clientX - down.clientX, up.clientY - down.clientY) > 8;
    trigger("click", dragged ? { action: "box", value: boxTo(up) } : { action: "point", value: at(up) });
  };
});
