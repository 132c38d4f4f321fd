FROM node:24-bookworm-slim AS build
WORKDIR /opt/threadlog
COPY package.json package-lock.json .npmrc ./
COPY scripts scripts
RUN npm ci
COPY nest-cli.json tsconfig.json ./
COPY libs libs
COPY apps apps
RUN npm run build && npm prune --omit=dev

FROM node:24-bookworm-slim
ENV NODE_ENV=production HOST=0.0.0.0
WORKDIR /opt/threadlog
COPY package.json LICENSE ./
COPY --from=build /opt/threadlog/node_modules node_modules
COPY --from=build /opt/threadlog/dist dist
RUN ln -s /opt/threadlog/dist/apps/cli/src/main.js /usr/local/bin/threadlog
USER node
EXPOSE 3000 3001 3002
ENTRYPOINT ["threadlog"]
CMD ["--help"]
