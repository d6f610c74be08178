// Behind a reverse proxy only the browser knows the page's address, which Gradio would guess from headers.
window.gradio_config.root = new URL(".", document.baseURI).href.replace(/\/$/, "");
