// Compiles the templates in the browser. With the Angular CLI, leave this out.
import '@angular/compiler';
import { provideZoneChangeDetection } from '@angular/core';
import { bootstrapApplication } from '@angular/platform-browser';
import { App } from './app';

// A real app does one or the other. Nothing else differs.
const hasZone = new URLSearchParams(location.search).has('zone');
const loaded = hasZone ? import('zone.js') : Promise.resolve();

export const started = loaded.then(() =>
  bootstrapApplication(App, { providers: hasZone ? [provideZoneChangeDetection()] : [] }),
);
