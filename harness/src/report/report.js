const search = document.querySelector("header input");
const buttons = [...document.querySelectorAll("button")];

function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  const pressed = buttons.find((button) => button.ariaPressed === "true");
  let shown = 0;
  for (const scenario of document.querySelectorAll(".case")) {
    const text = scenario.querySelector(".about").textContent.toLowerCase();
    const tags = [...scenario.querySelectorAll(".tag")].map((tag) => tag.textContent);
    const labels = pressed?.classList.contains("id") ? tags : [scenario.dataset.status];
    scenario.hidden = !words.every((word) => text.includes(word)) || (pressed && !labels.includes(pressed.value));
    shown += scenario.hidden ? 0 : 1;
  }
  document.getElementById("none").hidden = shown > 0;
}

search.addEventListener("input", filter);
for (const button of buttons) {
  button.addEventListener("click", () => {
    const press = button.ariaPressed !== "true";
    for (const other of buttons) other.ariaPressed = String(press && other === button);
    filter();
  });
}
