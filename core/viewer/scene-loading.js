// X_ITE gives a file up at its first failure, and tells only the console. Here the file stays
// pending and is tried again. A coarse tile stays on show while anything under it is pending.

import X3D from "x_ite";
import * as problems from "./problems.js";

const newest = new Map(); // By address: the loader that is to try again.

const isExported = loader => loader.URL?.pathname.startsWith("/export/");

// `replacement` gets the loader, a function that calls X_ITE's own method, and the arguments.
function wrap({ prototype }, name, replacement) {
  const original = prototype[name];
  prototype[name] = function (...values) {
    return replacement(this, () => original.apply(this, values), ...values);
  };
}

function retryLater(loader, node, load) {
  const url = loader.URL.href;
  newest.set(url, loader);
  problems.failed(url, () => {
    const isNewest = newest.get(url) === loader;
    if (isNewest) newest.delete(url);
    if (isNewest && node._load?.getValue() !== false) return load(url);
    if (isNewest) problems.forget(url);
    node.getBrowser().removeLoadingObject(loader);
  });
}

wrap(X3D.FileLoader, "loadDocumentError", (loader, giveUp, error) => {
  if (!isExported(loader)) return giveUp();
  console.error(error);
  retryLater(loader, loader.node, url => loader.loadDocument([url], loader.callback));
});

wrap(X3D.FileLoader, "setScene", (loader, accept, scene) => {
  if (!isExported(loader)) return accept();
  if (!scene.rootNodes.length) return loader.loadDocumentError(new Error(`${loader.URL} holds no node.`));
  problems.forget(loader.URL);
  accept();
});

wrap(X3D.ImageTexture, "loadNext", (texture, load) => {
  load();
  texture.answered?.();
  if (isExported(texture)) texture.answered = problems.asked(texture.URL);
});

wrap(X3D.ImageTexture, "setError", (texture, giveUp) => {
  if (!isExported(texture)) return giveUp();
  texture.answered();
  retryLater(texture, texture, () => texture.loadData());
});

wrap(X3D.ImageTexture, "setImage", (texture, accept) => {
  texture.answered?.();
  problems.forget(texture.URL);
  accept();
});
